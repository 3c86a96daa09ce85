"""Print what TensorBoard shows of a run, once for each line of input.

"live" is one TensorBoard that stays open between lines; "fresh" is a new one.
"""

import json
import sys

from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.plugins.text.text_plugin import text_array_to_html
from tensorboard.util.tensor_util import make_ndarray


def shown(board):
    board.Reload()
    lines = []
    for tag in board.PluginTagToContent("scalars"):
        lines += [f"{tag} {e.step} {make_ndarray(e.tensor_proto).item():g}" for e in board.Tensors(tag)]
    for tag in board.PluginTagToContent("text"):
        for e in board.Tensors(tag):
            lines.append(f"{tag} {e.step} {text_array_to_html(make_ndarray(e.tensor_proto), True)}")
    return lines


def open_board():
    return EventAccumulator(sys.argv[1], tensor_size_guidance={"scalars": 0, "text": 0})


live = open_board()
for _ in sys.stdin:
    print(json.dumps({"live": shown(live), "fresh": shown(open_board())}), flush=True)
