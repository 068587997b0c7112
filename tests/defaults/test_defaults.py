import json

import pytest
from caches import bowl, cache

FAILS = "RuntimeFailedConfig"


def defaults(box, caches, *options):
    return box.json("defaults", *(box.file(f"{i}.json", text) for i, text in enumerate(caches)), *options)["kernels"]


def pick(box, devices, rule):
    (kernel,) = defaults(box, [cache(f"GPU {i}", times) for i, times in enumerate(devices)], "--rule", rule)
    return kernel["default"] and tuple(kernel["default"].values())


def test_the_rules_weigh_devices_differently(box):
    devices = [
        {(1, 1): 1, (2, 2): 1.9, (3, 3): 1.1},
        {(1, 1): 1, (2, 2): 1.9, (3, 3): 1.1},
        {(1, 1): 50, (2, 2): 1, (3, 3): 2.9},
    ]
    assert [pick(box, devices, rule) for rule in ("clblast-2016", "clblast", "wattune")] == [(3, 3), (2, 2), (3, 3)]
    devices[2][3, 3] = 9
    assert [pick(box, devices, rule) for rule in ("clblast-2016", "clblast", "wattune")] == [(2, 2), (2, 2), (2, 2)]


def test_with_no_common_setting(box):
    devices = [
        {(1, 8): 1, (4, 4): 2, (9, 9): 3},
        {(8, 1): 1, (4, 4): 2},
        {(8, 8): 1, (4, 4): FAILS, (1, 8): FAILS, (8, 1): FAILS},
    ]
    assert [pick(box, devices, rule) for rule in ("clblast-2016", "clblast", "wattune")] == [(1, 1), (4, 4), (8, 8)]
    assert pick(box, [{(1, 1): 1, (2, 2): FAILS}, {(1, 1): FAILS, (2, 2): 1}], "wattune") is None


def test_sizes_and_precisions_stay_apart_and_a_device_counts_once(box):
    caches = [cache("A", bowl(2, 2), PRECISION=32)] * 3 + [cache("B", bowl(4, 4), PRECISION=32)]
    caches += [cache("A", bowl(9, 9), PRECISION=64), cache("A", bowl(7, 7), size=[8], PRECISION=32)]
    assert [(k["kernel"], k["default"]["x"], len(k["devices"])) for k in defaults(box, caches)] == [
        ("kernel (64 x 64) precision=32", 3, 2),
        ("kernel (64 x 64) precision=64", 9, 1),
        ("kernel (8) precision=32", 7, 1),
    ]


def test_losses_shortlist_and_the_held_out_score(box):
    (kernel,) = defaults(box, [cache("", bowl(2, 2)), cache("", bowl(4, 4))])
    assert [device["default_loss"] for device in kernel["devices"]] == pytest.approx([1 / 6, 1 / 6])
    assert kernel["origin"] == "recorded"
    assert [setting["x"] for setting in kernel["shortlist"]] == [3, 2, 4]
    assert kernel["leave_one_out"]["default"] == pytest.approx(10 / 18)


def test_one_name_for_two_chips(box):
    def clblast(chip, times):
        results = [{"kernel": "Axpy", "time": time, "parameters": {"WGS": 64 << i}} for i, time in enumerate(times)]
        device = {"clblast_device_name": "Adreno", "clblast_device_vendor": "Q", "clblast_device_architecture": chip}
        return json.dumps({"kernel_family": "axpy", "precision": "32", "arg_n": "9", **device, "results": results})

    box.run("import", box.file("a", clblast("730", [1, 2])), box.file("b", clblast("740", [3, 1])))
    (kernel,) = box.json("defaults")["kernels"]
    assert [(d["architecture"], d["best"]["WGS"]) for d in kernel["devices"]] == [("730", 64), ("740", 128)]


def test_the_header_compiles_and_looks_up_in_order(box):
    odd = 'A100 "*/\\\n??/'
    bests = {odd: 2, "NVIDIA RTX A4000": 2, "NVIDIA V100": 6, "AMD Radeon PRO W7800": 11, "AMD Radeon PRO W6600": 12}
    (kernel,) = defaults(
        box, [cache(name, bowl(x, x), "k", [], mode='"fast"') for name, x in bests.items()], "--export-header", "d.hpp"
    )
    queries = [json.dumps(odd).replace("??", "?\\?"), '"new", "Ampere"', '"new", "", "AMD"', '"new"']
    calls = "".join(f'std::cout << (*wattune_defaults::lookup("k", {query}))["x"].number << " ";' for query in queries)
    checks = 'static_assert((*wattune_defaults::lookup("k", ""))["mode"].text == "\\"fast\\"");'
    checks += 'static_assert(!wattune_defaults::lookup("j", ""));'
    box.file("main.cpp", f'#include "d.hpp"\n#include <iostream>\n{checks}\nint main() {{ {calls} }}')
    built = box.call("g++", "-std=c++17", "-Wall", "-Werror", "main.cpp")
    assert built.returncode == 0, built.stderr
    groups = {g["architecture"] or g["vendor"]: g["default"]["x"] for g in kernel["vendors"] + kernel["architectures"]}
    assert box.call("./a.out").stdout.split() == [
        str(x) for x in (2, groups["Ampere"], groups["AMD"], kernel["default"]["x"])
    ]
    assert groups["Ampere"] < 4 < 10 < groups["AMD"]


def clblast_file(name, units, times):
    results = [{"kernel": "k", "time": time, "parameters": {"WGS": 64 << i}} for i, time in enumerate(times)]
    return json.dumps({"kernel_family": "f", "device": name, "device_compute_units": str(units), "results": results})


def test_chips_of_two_sizes_are_kept_apart(box):
    files = [clblast_file("Ellesmere", 32, [1, 2]), clblast_file("Ellesmere", 36, [3, 1])]
    (kernel,) = defaults(box, files, "--export-header", "d.hpp")
    assert [(d["device"], d["best"]["WGS"]) for d in kernel["devices"]] == [
        ("Ellesmere (32 compute units)", 64),
        ("Ellesmere (36 compute units)", 128),
    ]
    lookup = f'(*wattune_defaults::lookup({json.dumps(kernel["kernel"])}, "Ellesmere", "", "", 36))["WGS"].number'
    box.file("main.cpp", f'#include "d.hpp"\nstatic_assert({lookup} == 128);')
    assert box.call("g++", "-std=c++17", "-fsyntax-only", "main.cpp").returncode == 0


@pytest.mark.parametrize(
    "names, chips",
    [
        (
            ["RX 5700 (NAVI10, DRM 3.40.0, 5.10.0-8-amd64, LLVM 11.0.1)", "RX 5700 (navi10, LLVM 15.0.7, DRM 3.49)"],
            ["RX 5700 (NAVI10)"],
        ),
        (["R9 (DRM 3.1.0 / 4.7.2-1, LLVM 3.8.1)", "R9", "R9 driver 23.1"], ["R9"]),
        (
            ["Graphics (renoir, LLVM 15.0.7)", "Graphics (rembrandt, LLVM 15.0.7)"],
            ["Graphics (renoir)", "Graphics (rembrandt)"],
        ),
        (["Core(TM) i7 @ 2.60GHz", "Core(TM) i7 @ 3.60GHz"], ["Core(TM) i7 @ 2.60GHz", "Core(TM) i7 @ 3.60GHz"]),
    ],
)
def test_a_chip_counts_once_whatever_driver_its_name_carries(box, names, chips):
    (kernel,) = defaults(box, [clblast_file(name, 40, [1, 2]) for name in names])
    assert [device["device"] for device in kernel["devices"]] == chips
