"""Tells the real vLLM that it runs on a kind of device that needs none of its compiled code."""

from vllm.platforms import interface


class StandInPlatform(interface.Platform):
    _enum = interface.PlatformEnum.OOT
    device_name = device_type = "cpu"
    dispatch_key = "CPU"
    dist_backend = "gloo"

    get_device_name = classmethod(lambda cls, device_id=0: "Stand-in GPU")
    is_pin_memory_available = classmethod(lambda cls: False)
    import_kernels = update_block_size_for_backend = classmethod(lambda cls, *arguments: None)
