import pytest

NVPROF_METRICS = """==17== NVPROF is profiling process 17, command: ./app "a
==17== Metric result:
"Device","Kernel","Invocations","Metric Name","Metric Description","Min","Max","Avg"
"Card X (0)","void add<int>(int*, int)",2,"inst_per_warp","Per warp",50.0,50.0,50.0
"Card X (0)","void add<int>(int*, int)",2,"inst_executed","Executed",3200,3200,3200
"Card X (0)","void add<int>(int*, int)",2,"sm_activity","Activity",40.0%,60.0%,50.0%
"Card X (0)","void add<int>(int*, int)",2,"dram_read_throughput","Read",1.0MB/s,1.0GB/s,512.0MB/s
"Card X (0)","void add<int>(int*, int)",2,"dram_utilization","Use","Low (1)","Low (1)","Low (1)"
"""
NVPROF_TIMES = """"Type","Time(%)","Time","Calls","Avg","Min","Max","Name"
,%,ms,,us,us,ms,
"GPU activities",60.0,0.05,2,25.5,25.0,0.026,"void add<int>(int*, int)"
"GPU activities",40.0,0.03,1,30.0,30.0,0.03,"[CUDA memcpy DtoH]"
"API calls",100.0,90.0,1,90000.0,90000.0,90.0,"cudaMalloc"
==18== Warning: an "open quote
No API activities were profiled.
"""
NVPROF_TRACE = """"Start","Duration","Grid X","Grid Y","Grid Z","Block X","Block Y","Block Z","Device","Name"
ms,us,,,,,,,,
1.5,3.0,,,,,,,"Card X (0)","[CUDA memset]"
2.5,25.5,4,2,1,48,1,1,"Card X (0)","void add<int>(int*, int) [112]"
"""
DETAILS = """==PROF== Connected to process 7
device,time_ms
"ID","Kernel Name","Device","CC","Metric Name","Metric Unit","Metric Value","Rule Name"
"0","scale(float *)","0","8.6","Duration","usecond","12.50"
"0","scale(float *)","0","8.6","Achieved Occupancy","%","75.00"
"0","scale(float *)","0","8.6","Threads","thread","1,024"
"0","scale(float *)","0","8.6","Memory Throughput","%","20.00"
"0","scale(float *)","0","8.6","Memory Throughput","Gbyte/s","1.50"
"0","scale(float *)","0","8.6","Function Cache Configuration","","CachePreferNone"
"0","scale(float *)","0","8.6","","","","SOLBottleneck"
"1","scale(float *)","0","8.6","smsp__inst_executed.sum","inst","16,38,400"
"""
# The metric, its unit and its value.
RAW = [
    ("device__attribute_display_name", "", "Card Y"),
    ("device__attribute_warp_size", "", "32"),
    ("gpu__time_duration.sum", "ms", "1.25"),
    ("launch__thread_count", "thread", "4,800"),
    ("launch__block_size", "", "48"),
    ("launch__stack_size", "Kbyte", "1.50"),
    ("smsp__inst_executed.sum", "inst", "10,000"),
    ("smsp__inst_executed_pipe_cbu.sum", "inst", "30"),
    ("smsp__inst_executed_pipe_adu.sum", "inst", "12"),
    ("smsp__thread_inst_executed_per_inst_executed.ratio", "", "24.00"),
    ("lts__t_sectors_op_read.sum", "sector", "1,000"),
    ("lts__t_sectors_op_atom.sum", "sector", "7"),
    ("dram__sectors_read.sum", "sector", "n/a"),
]
RAW_PAGE = "".join(
    ",".join(f'"{cell}"' for cell in row) + "\n"
    for row in zip(("ID", "", "0"), ("Kernel Name", "", "void copy<4>(T1 *)"), *RAW)
)


def imported(box, *texts):
    box.run("import", *(box.file(f"file{i}", text) for i, text in enumerate(texts)))
    return box.stored()


def test_nvprof_files_agree_on_the_kernel(box):
    metrics, times, trace = rows = imported(box, NVPROF_METRICS, NVPROF_TIMES, NVPROF_TRACE)
    assert {(row["workload"], row["origin"], row["power_w"]) for row in rows} == {("add<int>", "recorded", None)}
    assert [row["device"] for row in rows] == ["Card X", "", "Card X"]
    assert metrics["time_s"] is None and times["time_s"] == trace["time_s"] == pytest.approx(25.5e-6)
    assert metrics["counters"] == dict(
        inst_per_warp=50, inst_executed=3200, warps=64, sm_efficiency=0.5, dram_read_throughput=0.5
    )
    assert trace["counters"] == {"warps": 16}


def test_an_old_summary_has_no_type_column(box):
    part = '"Time(%)","Calls","Avg","Name"\n%,,{},\n100.0,1,2.5,"{}"\n'
    text = part.format("ms", "a(int)") + part.format("us", "b(int)") + "==1== API calls:\n" + part.format("s", "cuInit")
    assert {row["workload"]: row["time_s"] for row in imported(box, text)} == pytest.approx({"a": 2.5e-3, "b": 2.5e-6})


def test_the_details_page_gives_a_row_for_each_launch(box):
    first, second = imported(box, DETAILS)
    assert (first["workload"], first["device"], first["time_s"]) == ("scale", "", pytest.approx(12.5e-6))
    assert first["counters"] == dict(
        achieved_occupancy=0.75, launch__thread_count=1024, warps=32, memory_throughput_pct=20, memory_throughput=1.5e9
    )
    assert second["counters"] == {"inst_executed": 1_638_400}


GERMAN = RAW_PAGE.replace("1.25", "1,25").replace("1.50", "1,50").replace("24.00", "24,00")
GERMAN = GERMAN.replace("4,800", "4.800").replace(",000", ".000")
PASTED = f"```csv\n{RAW_PAGE}```\n".replace(" ", "\u00a0")


@pytest.mark.parametrize("text", [RAW_PAGE, GERMAN, PASTED], ids=["plain", "german", "pasted"])
def test_the_raw_page_is_mapped_to_nvprofs_names(box, text):
    (row,) = imported(box, text)
    assert (row["workload"], row["device"], row["time_s"]) == ("copy<4>", "Card Y", pytest.approx(1.25e-3))
    assert row["counters"] == {
        "warps": 200,
        "inst_executed": 10_000,
        "inst_per_warp": 50,
        "cf_executed": 42,
        "warp_execution_efficiency": 0.75,
        "l2_read_transactions": 1007,
        "lts__t_sectors_op_atom.sum": 7,
        "launch__thread_count": 4800,
        "launch__block_size": 48,
        "launch__stack_size": 1500,
    }


@pytest.mark.parametrize("name", ["out.csv", "out.json"])
def test_profiles_survive_an_export_and_are_not_replayed(box, name):
    rows = imported(box, NVPROF_METRICS, NVPROF_TIMES, DETAILS, RAW_PAGE)
    box.run("export", "--out", name)
    box.env["WATTUNE_DB"] = str(box.dir / "other.db")
    box.run("import", name)
    assert box.stored() == rows
    box.fails(2, "nothing to tune", "tune", "--replay", name)


def test_rows_without_a_time_are_merged_or_refused_in_a_replay(box):
    text = "workload,core_mhz,time_s,power_w,status,warps\njob,900,2,100,ok,\njob,800,,,ok,4\n"
    box.fails(2, "job has counters but no time", "tune", "--replay", box.file("a.csv", text))
    result = box.json("tune", "--replay", box.file("b.csv", text + "job,800,2,50,ok,\n"))
    assert result["results"][0]["best"] == {"core_mhz": 800}


REFUSED = {
    "line 6, column 8 (Avg): '50.0 furlongs' is not a number": NVPROF_METRICS.replace("50.0%", "50.0 furlongs"),
    "line 5, column 8 (Avg): a counter cannot be negative": NVPROF_METRICS.replace("3200\n", "-1\n"),
    "line 2, column 5 (Avg): the time has no unit": NVPROF_TIMES.replace(",%,ms,,us,us,ms,\n", ""),
    "line 3, column 8 (Name): the name is missing": NVPROF_TIMES[: NVPROF_TIMES.index(",25.0")],
    "line 4, column 7 (Metric Value): 'slow' is not a number": DETAILS.replace("12.50", "slow"),
    "line 4, column 7 (Metric Value): 'byte' is not a unit of time": DETAILS.replace("usecond", "byte"),
    "line 5, column 7: the row has 6 cells": DETAILS.replace(',"75.00"', ""),
    "line 1: no kernel's time or counters": RAW_PAGE.splitlines()[0],
    "line 3, column 2 (time_s): the units row says ms": "workload,time_s,power_w\n,ms,W\njob,2,100\n",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_file_is_refused_with_its_place(box, cause):
    box.fails(2, cause, "import", box.file("bad", REFUSED[cause]))


def test_a_sweep_may_have_fences_logs_and_units(box):
    (row,) = imported(box, "```\nworkload,time_s,power_w\n,[s],[W]\n==12== done, at last\njob,2,100\n```\n")
    assert (row["workload"], row["energy_j"]) == ("job", 200)


def test_real_exports(box, data):
    box.run("import", *(data / "profiler").glob("*.csv"))
    rows = {row["workload"]: row for row in box.stored()}
    assert rows["transposeNaive"]["time_s"] == pytest.approx(26.445e-6)
    assert rows["maxwell_sgemm_128x64_raggedMn_nn"]["counters"]["warps"] == 60
    assert rows["load_kernel"]["counters"]["l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"] == 50_410_705
    assert sum(row["device"] == "NVIDIA B200" and row["time_s"] < 1e-3 for row in box.stored()) == 16
