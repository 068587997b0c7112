"""Makes the sysfs tree of stand-in AMD GPUs. tests/stand_in/amdgpu.cpp answers for the files whose content moves."""

from sandbox import BUILD, VOLTA

AS_FOUND = {"core_floor": 600, "core_lock": 1500, "od_floor": 600, "od_ceiling": 1500}
RADEON = {"id": "744C", "radeon": 1, "has_counter": 0, "period_s": 0.05, "window_s": 0.25}
# Its owner has undervolted it and raised its least clock.
TWEAKED_RADEON = RADEON | {"undervolt_mv": -80, "core_floor": 1400, "od_floor": 1400, "amd_level": 1}
LOCKED_RADEON = RADEON | {"hides_clock": True}
MI210 = {"id": "740F", "metrics_version": 3, "window_s": 3}
MI250X = [MI210 | {"id": "7408", "has_second_die": 1}, MI210 | {"id": "7408", "has_power": 0, "has_limit": 0}]
MI300X = {"id": "74A1", "metrics_version": 6, "power_file": "power1_input"}


def link(box, name, target):
    (box.dir / name).parent.mkdir(parents=True, exist_ok=True)
    (box.dir / name).symlink_to(target)


def plug_in_amd(box, *cards, first=0, with_nvidia=False):
    """Card N is the stand-in's board `first` + N."""
    nodes = ["cpu_cores_count 8\nsimd_count 0\n"]
    for number, card in enumerate(cards, first):
        address, card = f"0000:1{number}:00.0", dict(card)
        device = f"sys/devices/pci0000:00/{address}"
        power_file = card.pop("power_file", "power1_average")
        files = {
            "uevent": f"DRIVER=amdgpu\nPCI_ID=1002:{card.pop('id')}\nPCI_SLOT_NAME={address}\n",
            "unique_id": f"{0xABC0 + number:016x}\n",
            "vendor": "0x1002\n",
            "vbios_version": "113-STAND-IN\n",
            "pp_dpm_mclk": "0: 96Mhz\n1: 5000Mhz *\n",
            "power_dpm_force_performance_level": "auto\n",
            **dict.fromkeys(("gpu_metrics", "gpu_busy_percent", "mem_busy_percent", "power/runtime_status"), ""),
            **({} if card.pop("hides_clock", False) else {"pp_od_clk_voltage": ""}),
        }
        monitor = {
            "name": "amdgpu\n",
            "power1_cap_min": "100000000\n",
            "power1_cap_max": "350000000\n",
            "freq2_input": "5000000000\n",
            "in0_label": "vddgfx\n",
        }
        monitor |= dict.fromkeys((power_file, "power1_cap", "freq1_input"), "")
        for name, text in (files | {f"hwmon/hwmon{number}/{name}": text for name, text in monitor.items()}).items():
            box.file(f"{device}/{name}", text)
        for name in (f"card{number}", f"renderD{128 + number}"):
            link(box, f"{device}/drm/{name}/device", f"../../../{address}")
            link(box, f"sys/class/drm/{name}", f"../../devices/pci0000:00/{address}/drm/{name}")
        place = f"vendor_id 4098\nhive_id 0\ndomain 0\nunique_id {0xABC0 + number}\n"
        place += "simd_arrays_per_engine 1\ncu_per_simd_array 1\narray_count 1\n"
        place += f"max_engine_clk_fcompute 1500\ndrm_render_minor {128 + number}\n"
        nodes += [
            f"simd_count 4\nlocation_id {(0x10 + number) * 256 + part}\n{place}"
            for part in range(card.pop("partitions", 1))
        ]
        box.set(number, **VOLTA | AS_FOUND | card)
    for number, properties in enumerate(nodes):
        box.file(f"sys/class/kfd/kfd/topology/nodes/{number}/properties", properties)
        box.file(f"sys/class/kfd/kfd/topology/nodes/{number}/gpu_id", f"{1000 * number}\n")
        box.file(f"sys/class/kfd/kfd/topology/nodes/{number}/name", "gpu\n")
        for folder in ("io_links", "p2p_links"):
            (box.dir / f"sys/class/kfd/kfd/topology/nodes/{number}/{folder}").mkdir()
    (box.dir / "sys/class/hwmon").mkdir()
    box.set(0, no_driver=int(not with_nvidia))
    box.env["LD_PRELOAD"] = str(BUILD / "stand-in/libstand_in_amdgpu.so")


def writes(box):
    path = box.driver / "amd_writes"
    return path.read_text().splitlines() if path.exists() else []
