"""The byte link: checked, numbered packets between a host and the core."""

from hwmwc.gateware.link.devices import ByteDevice, SerialDevice

__all__ = ["ByteDevice", "SerialDevice"]
