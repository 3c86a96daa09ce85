"""transformers sampling from an exported model with its key-value cache. Prints one JSON line."""

import argparse
import json
import time

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--prompt", required=True)
    parser.add_argument("--tokens", type=int, required=True)
    parser.add_argument("--top-k", type=int, required=True)
    parser.add_argument("--dtype", choices=["f32", "bf16"], default="f32")
    args = parser.parse_args()

    dtype = torch.bfloat16 if args.dtype == "bf16" else torch.float32
    model = AutoModelForCausalLM.from_pretrained(args.folder, dtype=dtype).eval()
    prompt = AutoTokenizer.from_pretrained(args.folder)(args.prompt, return_tensors="pt").input_ids

    # A bare loop spares the peer the bookkeeping of generate().
    @torch.inference_mode()
    def sample(count: int) -> None:
        ids, cache = prompt, None
        for _ in range(count):
            output = model(ids, past_key_values=cache, use_cache=True)
            best = output.logits[:, -1].float().topk(args.top_k)
            ids, cache = best.indices.gather(1, best.values.softmax(-1).multinomial(1)), output.past_key_values

    sample(args.tokens)  # Kernels are chosen once for each shape.
    began = time.perf_counter()
    sample(args.tokens)
    print(json.dumps({"tokens": args.tokens, "tokens_per_s": args.tokens / (time.perf_counter() - began)}))


if __name__ == "__main__":
    main()
