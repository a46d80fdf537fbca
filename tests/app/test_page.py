"""The page in a real browser."""

import chromium
import matplotlib.image
import numpy as np
import polars as pl
import pytest
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait
from tickets import CLASSES, tickets, truth, wrong

from akalls import read_labels
from akalls.app import Project

pytestmark = pytest.mark.skipif(
    not (chromium.PROGRAM and chromium.DRIVER), reason="needs chromium and chromedriver on the PATH"
)
DESKTOP, PHONE = (1280, 800, False), (360, 700, True)
MARKUP = "<img src=x onerror=\"document.title='run'\"><b>bold</b>"


class Page:
    def __init__(self, browser):
        self.browser, self.servers = browser, []

    def open(self, project, size=DESKTOP, **options):
        self.servers.append(project.serve(**{"annotator": "ann"} | options))
        chromium.resize(self.browser, *size)
        self.browser.get(self.servers[-1].url)

    def until(self, condition):
        wait = WebDriverWait(self.browser, 30, 0.03, [StaleElementReferenceException])
        return wait.until(lambda _: condition())

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def find(self, selector, text=""):
        """The first such element that shows the text, once there is one."""
        return self.until(
            lambda: next((e for e in self.all(selector) if e.is_displayed() and text in e.text), None)
        )

    def ticket(self, after=None):
        return self.until(lambda: (name := self.find("#row footer").text.split()[-1]) != after and name)

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def answer(self, *keys):
        """Press the keys, and return the ticket that they answered once the page has moved on."""
        name = self.ticket()
        self.press(*keys)
        self.ticket(after=name)
        return name

    def go(self, view):
        self.find(f'nav a[href="#{view}"]').click()

    def fits(self):
        return self.browser.execute_script(
            "return [...document.querySelectorAll('html, main, #row')]"
            ".every(element => element.scrollWidth <= element.clientWidth)"
        )


@pytest.fixture(scope="module")
def browser():
    with chromium.start_chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    page = Page(browser)
    yield page
    browser.get("about:blank")
    for server in page.servers:
        server.stop()
    assert not [entry for entry in browser.get_log("browser") if entry["source"] != "network"]


def test_keys_answer_skip_and_undo_and_a_reload_keeps_the_place(data, page):
    page.open(project := Project(data, id="ticket", classes=CLASSES))
    first, second, third = page.answer("1"), page.answer("?"), page.answer("2")
    assert read_labels(project.campaign.path) == {first: "billing", second: None, third: "delivery"}
    fourth = page.ticket()
    page.browser.refresh()
    assert (page.ticket(), page.find("#count").text) == (fourth, "3 of 60")
    page.answer("u")
    assert (page.ticket(), project.campaign.labels) == (third, {first: "billing", second: None})
    page.answer("1")
    assert (page.ticket(), project.campaign.labels[third]) == (fourth, "billing")

    page.go("history")
    page.find(".entry", f"ticket {first}").click()
    page.find("#revising")
    page.press("2")
    assert page.find(".entry del").text == "billing"
    assert project.campaign.labels[first] == "delivery"
    loaded = page.browser.execute_script("return performance.getEntriesByType('resource').map(r => r.name)")
    assert {url.split("/")[2] for url in loaded} == {page.servers[0].url.split("/")[2]}


def test_the_page_stays_on_a_row_whose_answer_was_not_stored(data, page):
    project, token = Project(data, id="ticket", classes=CLASSES), "the same after a restart"
    page.open(project, token=token)
    name = page.ticket()
    page.servers[0].stop()
    page.press("1")
    page.find("#problem", "Not saved")
    assert (page.ticket(), project.campaign.labels) == (name, {})
    port = int(page.servers[0].url.split(":")[2].split("/")[0])
    page.servers.append(project.serve(annotator="ann", port=port, token=token))
    page.answer("1")
    assert (project.campaign.labels, page.all("#problem")[0].is_displayed()) == ({name: "billing"}, False)


def test_typing_searches_many_classes(data, page):
    classes = [
        f"{thing} {fault}" for thing in ("card", "café", "parcel") for fault in ("lost", "late", "1", "2")
    ]
    page.open(project := Project(data, id="ticket", classes=classes))
    expected = {page.answer("par la", Keys.ENTER): "parcel late"}
    expected[page.answer("cafe", Keys.DOWN, Keys.ENTER)] = "café late"
    expected[page.answer(Keys.ENTER, "zz", Keys.ENTER, Keys.ESCAPE, "?")] = None
    assert project.campaign.labels == expected
    ActionChains(page.browser).key_down(Keys.CONTROL).send_keys("z").key_up(Keys.CONTROL).perform()
    page.find("#saved", "Taken back")
    assert len(project.campaign.labels) == 2


def test_classes_that_are_digits_are_their_own_keys_and_one_can_be_added(data, page):
    page.open(project := Project(data, id="ticket", classes=["0", "1"], budget=3))
    expected = {page.answer("1"): "1", page.answer("0"): "0", page.ticket(): "other"}
    page.find("#new-class").click()
    page.press("other", Keys.ENTER)
    page.find("#classes button", "other")
    page.press("2")
    page.find("#finished", "The budget is spent")
    assert project.campaign.labels == expected
    page.find("#finished button").click()
    assert page.ticket() not in expected


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_every_view_fits_and_shows_markup_as_text(data, page, size):
    matplotlib.image.imsave(data.with_name("a b.png"), np.zeros((30, 2000, 3)))
    texts = pl.col("text") + f" {MARKUP} {'x' * 150}" + " and so on" * 300
    tickets().with_columns(texts, pl.lit("a b.png").alias(MARKUP)).write_csv(data)
    project = Project(data, id="ticket", classes=[*CLASSES, MARKUP], holdout=0.4)
    campaign, asked = project.campaign, project.campaign.ask(24, annotator=MARKUP).tolist()
    campaign.tell({name: truth(name) for name in asked}, annotator=MARKUP)
    campaign.tell({asked[0]: wrong(asked[0])}, annotator="ann")
    page.open(project, size)

    page.find("#row .text", MARKUP)
    assert page.until(lambda: page.find("#row img").get_property("naturalWidth")) == 2000
    button = page.find("#classes button", MARKUP)
    assert page.fits()
    assert button.rect["y"] + button.rect["height"] < size[1]
    button.click()
    page.go("history")
    page.find(".chip", MARKUP)
    assert page.fits()

    page.go("disagreements")
    tie = page.find("#disagreements-view .entry", "Tie")
    assert page.fits()
    tie.click()
    page.find("#revising")
    page.find("#classes button", truth(asked[0])).click()
    page.find("#disagreements-view h2", "No disagreements")
    assert campaign.labels[asked[0]] == truth(asked[0])

    page.go("progress")
    report = campaign.report()
    assert page.find(".accuracy").text == f"{report.low:.0%} to {report.high:.0%}"
    assert len(page.all(".curve circle")) == len(campaign.report().curve)
    assert page.fits()
    assert (page.browser.title, page.all("img[onerror]")) == ("tickets.csv · akalls", [])


def test_the_export_is_downloaded(data, page, tmp_path):
    page.open(Project(data, id="ticket", classes=CLASSES))
    page.browser.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)}
    )
    name = page.answer("2")
    page.go("export")
    page.find("#formats button", "CSV").click()
    page.until((path := tmp_path / "tickets-labelled.csv").exists)
    exported = pl.read_csv(path, infer_schema=False)
    assert exported.filter(source="person").select("ticket", "label").rows() == [(name, "delivery")]


def test_a_slip_is_found_and_mended(data, page):
    project = Project(data, id="ticket", classes=CLASSES)
    project.campaign.tell({f"{at:04}": truth(at + (at == 5)) for at in range(30)}, annotator="bob")
    page.open(project)
    page.go("disagreements")
    page.find(".bar button", "Look for slips").click()
    page.find(".entry", "ticket 0005").click()
    assert page.find("#classes .current").text.endswith("billing")
    page.press("2")
    page.find(".bar button", "Look again")
    assert [entry.text.split("\n")[-1] for entry in page.all(".entry")] == ["Settled: delivery"]
    assert project.campaign.labels["0005"] == "delivery"


def test_in_a_notebooks_frame_under_another_name(data, page, tmp_path):
    project = Project(data, id="ticket", classes=CLASSES)
    page.servers.append(server := project.serve(annotator="ann"))
    (notebook := tmp_path / "notebook.html").write_text(server._repr_html_())
    chromium.resize(page.browser, *DESKTOP)
    page.browser.get(notebook.as_uri())
    page.browser.switch_to.frame(0)
    page.ticket()
    page.find("#who").click()
    page.find("dialog input").send_keys("bob", Keys.ENTER)
    page.find("#who", "bob")
    name = page.answer("1")
    assert [(row["id"], row["annotator"]) for row in project.campaign.answers().rows()] == [(name, "bob")]
