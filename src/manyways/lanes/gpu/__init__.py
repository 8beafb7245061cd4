"""Any kernel on an NVIDIA GPU: its arguments, its PTX and the driver."""
