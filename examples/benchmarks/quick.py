"""KernelAKALLS against some of the peers, on the sets that come with scikit-learn. Nothing is downloaded."""

import peers
import tasks
from common import options
from savings import Outcome, Suite

from akalls import KernelAKALLS

FAST_PEERS = (
    "margin, SVM",
    "margin, logistic",
    "margin, label spreading",
    "MaxHerding then margin, tuned SVM",
    "random, extra trees",
)

if __name__ == "__main__":
    args = options(__doc__, tasks.BUNDLED).parse_args()
    rivals = {name: peer for name, peer in peers.for_numbers().items() if name in FAST_PEERS}
    outcome = Outcome(
        Suite("bundled", KernelAKALLS(), rivals, tasks.bundled(args.only), (10, 20, 40, 80)), args
    )
    outcome.print_tasks()
    print()
    outcome.print_peers()
