"""The sentence encoder all-MiniLM-L6-v2, run by ONNX Runtime so that PyTorch is not needed."""

from functools import cache

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import normalize

MODEL = "Xenova/all-MiniLM-L6-v2"
VECTORS = {}  # text -> vector, shared by all the runs of a process


@cache
def _model():
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_truncation(128)
    tokenizer.enable_padding()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return tokenizer, onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)


def embed(texts):
    """Text -> the mean of its tokens' vectors, at unit length."""
    texts, vectors = sorted(texts, key=len), []  # a batch is padded to its longest text
    for start in range(0, len(texts), 32):
        tokenizer, network = _model()
        batch = tokenizer.encode_batch(texts[start : start + 32])
        ids, mask = np.array([(each.ids, each.attention_mask) for each in batch]).swapaxes(0, 1)
        tokens = network.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        vectors.extend(normalize((tokens * mask[..., None]).sum(axis=1)).astype(np.float32))
    return dict(zip(texts, vectors, strict=True))


class MiniLM(TransformerMixin, BaseEstimator):
    def fit(self, texts, y=None):
        self.fitted_ = True
        return self

    def transform(self, texts):
        VECTORS.update(embed(set(texts).difference(VECTORS)))
        return np.array([VECTORS[text] for text in texts])
