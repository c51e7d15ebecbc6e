"""A bitmask that is filled on the CPU and applied on a GPU, without stalling either."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch

from maskwright import Matcher, allocate_bitmask, apply_bitmask, fill_bitmasks


class DeviceBitmask:
    """A bitmask on `device`, for up to `rows` sequences and a vocabulary of `size` tokens.

    On CUDA and ROCm, masks are written straight into pinned memory and uploaded on a side stream,
    so that both overlap a forward pass that is already queued. Every buffer is allocated once.

    host: the masks in CPU memory, as a NumPy array.
    tensor: the masks on the device. Its address never changes, so a CUDA graph can capture it.
    """

    def __init__(self, rows: int, size: int, device: torch.device | str) -> None:
        # A tensor that is made in inference mode cannot be written outside it.
        with torch.inference_mode(False):
            staged = torch.from_numpy(allocate_bitmask(rows, size))
            self.tensor = staged.to(device)
        self._streams = _Streams(self.tensor) if self.tensor.is_cuda else None
        self._staged = staged.pin_memory() if self._streams else staged
        self.host = self._staged.numpy()

    def fill(self, matchers: Sequence[Matcher | None]) -> None:
        """Fills the first rows as `fill_bitmasks` does, and starts their upload."""
        with self.writing(len(matchers)):
            fill_bitmasks(matchers, self.host)

    def apply(self, logits: torch.Tensor) -> None:
        """Applies the rows to `logits` in place, once they have arrived."""
        with self.reading():
            apply_bitmask(logits, self.tensor)

    @contextmanager
    def writing(self, rows: int) -> Iterator[None]:
        """Write `host` inside this block. Its first `rows` rows are uploaded at the end."""
        if self._streams:
            # The last copy has long finished if the tokens that it led to have been read.
            self._streams.uploaded.synchronize()
        try:
            yield
        finally:  # A matcher that fails must not cost the others their masks.
            if self._streams:
                self._streams.upload(self._staged[:rows], self.tensor[:rows])
            elif not self.tensor.is_cpu:
                self.tensor[:rows].copy_(self._staged[:rows])

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Queue the work that reads `tensor`, such as a graph's replay, inside this block."""
        if not self._streams:
            yield
            return
        stream = torch.cuda.current_stream(self.tensor.device)
        stream.wait_event(self._streams.uploaded)
        try:
            yield
        finally:
            self._streams.read.record(stream)


class _Streams:
    """The side stream, and the events that keep it in step with the one that reads the masks."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.side = torch.cuda.Stream(tensor.device)
        self.uploaded = torch.cuda.Event()
        self.read = torch.cuda.Event()
        tensor.record_stream(self.side)

    def upload(self, source: torch.Tensor, target: torch.Tensor) -> None:
        # Waiting for the whole of the main stream would wait for the forward pass too.
        self.side.wait_event(self.read)
        with torch.cuda.stream(self.side):
            target.copy_(source, non_blocking=True)
        self.uploaded.record(self.side)
