"""Reads a run's events with TensorBoard, and scores a text with its export."""

import json
import sys
from pathlib import Path

import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from transformers import AutoModelForCausalLM, AutoTokenizer

run, exported, text = sys.argv[1:]

tokenizer = AutoTokenizer.from_pretrained(exported)
model = AutoModelForCausalLM.from_pretrained(exported).eval()
document = tokenizer.encode(Path(text).read_text(encoding="utf-8").strip())
stream = torch.tensor([tokenizer.eos_token_id, *document, tokenizer.eos_token_id])
context = model.config.n_positions
nats = 0.0
with torch.no_grad():
    for inputs, targets in zip(stream[:-1].split(context), stream[1:].split(context), strict=True):
        logits = model(inputs[None]).logits[0]
        nats += torch.nn.functional.cross_entropy(logits, targets, reduction="sum").item()

# Without purging, a step that was logged twice shows twice.
events = EventAccumulator(run, purge_orphaned_data=False).Reload()
steps = [event.step for event in events.Scalars("loss")]
tokens = len(stream) - 1
print(json.dumps({"loss": nats / tokens, "tokens": tokens, "steps": steps}))
