"""Hugging Face tokenizers learning a byte-level BPE and encoding with it. Prints one JSON line."""

import argparse
import json
import time
from pathlib import Path

from tokenizers import Tokenizer, models, pre_tokenizers, trainers

END = "<|endoftext|>"


def documents(paths: list[Path]) -> list[str]:
    return [text for path in paths for part in path.read_text(encoding="utf-8").split(END) if (text := part.strip())]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder of .txt; *valid* is not learned from")
    parser.add_argument("--vocab", type=int, required=True)
    args = parser.parse_args()

    files = sorted(args.data.glob("*.txt"))
    learned, encoded = documents([path for path in files if "valid" not in path.name]), documents(files)
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=args.vocab, initial_alphabet=alphabet, special_tokens=[END], show_progress=False
    )

    began = time.perf_counter()
    tokenizer.train_from_iterator(learned, trainer)
    trained = time.perf_counter()
    tokens = sum(len(encoding) for encoding in tokenizer.encode_batch_fast(encoded))
    ended = time.perf_counter()

    figures = {
        "bytes": sum(len(text.encode()) for text in encoded),
        "tokens": tokens,
        "tokenizer_seconds": trained - began,
        "encode_seconds": ended - trained,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
