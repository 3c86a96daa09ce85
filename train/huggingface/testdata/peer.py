"""Load an export with transformers, report what it computes, and save it again.

Usage: peer.py EXPORT COPY, with a text on standard input.
"""

import json
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


def main(export: str, copy: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(export)
    model, loading = AutoModelForCausalLM.from_pretrained(export, output_loading_info=True)
    tokens = tokenizer(sys.stdin.buffer.read().decode()).input_ids
    window = torch.tensor([tokens[: model.config.n_positions]])
    with torch.no_grad():
        result = model.eval()(window, labels=window)
        drawn = model.generate(window[:, :1], do_sample=True, top_k=0, max_new_tokens=8, num_return_sequences=32)
    model.save_pretrained(copy)
    tokenizer.save_pretrained(copy)
    report = {
        "class": type(model).__name__,
        "complaints": [str(entry) for entries in loading.values() for entry in entries],
        "tokens": tokens,
        "decoded": tokenizer.decode(tokens),
        "end": tokenizer.eos_token_id,
        "size": len(tokenizer),
        "logits": result.logits.flatten().tolist(),
        "loss": result.loss.item(),
        "drawn": drawn.flatten().tolist(),
    }
    json.dump(report, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
