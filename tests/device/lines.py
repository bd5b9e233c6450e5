"""Transports that put a faulty or a slow line between the driver and a simulated device."""

from collections import deque

from hwmwc.device import connect
from hwmwc.protocol import BAUD, ESCAPE, FLAG, LINE_BITS
from tests.simulated_boards import small_board

BYTE_FAULTS = ("flip", "drop", "repeat", "insert")
DEVICE_FAULTS = ("reset", "power cycle", "power cycle to old tables")


class HostRestart(BaseException):
    """The host's program ends here, as if interrupted."""


class FaultyLine:
    """Strikes once for each `plan`. The small board and its unread replies outlive `close`."""

    name = "the faulty line"

    def __init__(self, rng, old_model):
        self.board = small_board()
        self.bytes_per_second = self.board.bytes_per_second
        self.planned = []
        self.carried = {"to device": 0, "to host": 0}
        self._rng, self.old_model = rng, old_model
        self._unread, self._earlier_seconds = b"", 0.0

    def plan(self, fault, direction, after_bytes):
        self.planned.append((fault, direction, self.carried[direction] + after_bytes))

    def write(self, data):
        self.board.write(self._carry(data, "to device"))

    def read(self, wanted):
        data, self._unread = self._unread + self.board.read(wanted), b""
        return self._carry(data, "to host")

    def seconds(self):
        return self._earlier_seconds + self.board.seconds()

    def close(self):
        pass

    def _carry(self, data, direction):
        start = self.carried[direction]
        self.carried[direction] += len(data)
        due = [p for p in self.planned if p[1] == direction and p[2] < self.carried[direction]]
        for planned in due:
            self.planned.remove(planned)
            fault, _, position = planned
            before, after = data[: position - start], data[position - start :]
            if fault in BYTE_FAULTS:
                data = before + self._damage(fault, after)
            elif direction == "to device":
                self.board.write(before)
                self._unread += self.board.run(int(self._rng.integers(len(before), 400)))
                self._strike(fault)
                data = after
            else:
                self._unread = after if fault == "host restart" else b""
                self._strike(fault)
                data = before
        return data

    def _damage(self, fault, data):
        count = int(self._rng.choice([1, 1, 1, 2, 5, 40, 100]))
        if fault == "drop":
            return data[count:]
        if fault == "repeat":
            return data[:count] + data
        noise = self._rng.integers(1, 256, count).tolist()
        if fault == "insert":
            noise[0] = self._rng.choice([noise[0], FLAG, ESCAPE, 0])
            return bytes(noise) + data
        noise[0] = self._rng.choice([noise[0], 1 << self._rng.integers(8)])
        return bytes(a ^ b for a, b in zip(data, noise, strict=False)) + data[count:]

    def _strike(self, fault):
        if fault == "host restart":
            raise HostRestart
        if fault != "reset":
            self._earlier_seconds = self.seconds()
            self.board = small_board()
        if fault == "power cycle to old tables":
            connect(self.old_model, self.board)
        self.board.reset()


class TimedLine:
    """Keeps the time that a UART at `BAUD` would take, behind an adapter with a `round_trip`.

    The device has a clock of `clock_hz`, and starts a request once it has it whole and has sent
    the reply before. The host itself takes no time. `busy` has each direction's seconds in use.
    """

    name = "the timed line"
    bytes_per_second = BAUD / LINE_BITS

    def __init__(self, board, round_trip, clock_hz, core_latency):
        self._board, self._round_trip, self._clock_hz = board, round_trip, clock_hz
        self._core_latency = core_latency
        self._now = self._line_free = self._device_free = 0.0
        self._replies = deque()
        self.busy = {"to device": 0.0, "to host": 0.0}

    def write(self, packet):
        self._board.write(packet)
        before = self._board.cycles
        reply = self._board.read(1)
        working = (self._board.cycles - before) / self._clock_hz
        inward, outward = (len(data) / self.bytes_per_second for data in (packet, reply))
        self._line_free = max(self._line_free, self._now) + inward
        start = max(self._line_free, self._device_free) + self._core_latency / self._clock_hz
        self._device_free = start + max(working, outward)
        self._replies.append((self._device_free + self._round_trip, reply))
        self.busy["to device"] += inward
        self.busy["to host"] += outward

    def read(self, wanted):
        self._now, reply = self._replies.popleft()
        return reply

    def seconds(self):
        return self._now

    def close(self):
        self._board.close()
