"""One small good file for each reader, with the command that reads it."""

import json
from dataclasses import dataclass, field

from caches import bowl, cache
from sweeps import csv_text, sweep_rows


@dataclass
class Sample:
    command: tuple  # FILE stands for the sample
    text: str
    beside: dict = field(default_factory=dict)


FILE = "sample"
IMPORT = ("import", FILE)

NVPROF = """Device,Kernel,Invocations,Metric Name,Metric Description,Min,Max,Avg
card (0),add(int),2,inst_per_warp,Per warp,50.5,50.5,50.5
card (0),add(int),2,sm_activity,Activity,40.5%,60.5%,50.5%
"""
NVPROF_TIMES = """Type,Time(%),Time,Calls,Avg,Min,Max,Name
,%,ms,,us,us,ms,
GPU activities,60.5,0.05,2,25.5,25.0,0.026,add(int)
"""
NCU = """ID,Kernel Name,Metric Name,Metric Unit,Metric Value
0,scale(int),Duration,usecond,12.50
0,scale(int),Achieved Occupancy,%,75.25
"""
NCU_RAW = """ID,Kernel Name,gpu__time_duration.sum,smsp__inst_executed.sum
,,ms,inst
0,copy(int),1.25,10000
"""
CYCLES = """kernel,type,coreF,memF,real,predict
right,FULL_MEM,1000,500,1000.5,1000.25
right,FULL_MEM,500,500,525.5,500.25
"""
POWER = """appName,coreF,memF,avg_power,modelled_power
right,1000,500,100.5,100.25
right,500,500,60.5,60.25
"""
WANG_AND_CHU = "appName,coreF,memF,time/ms,power/W\nadd,500,700,2.5,60.5\nadd,1000,700,1.5,120.5\n"
LOG = "timestamp,index,power.draw [W]\n" + "".join(
    f"2025/03/20 03:15:{t / 4:06.3f},{gpu},{100.25 + t + 50 * gpu} W\n" for t in range(8) for gpu in (0, 1)
)
STEADY_LOG = "timestamp,power.draw [W]\n" + "".join(f"{t / 50},{100 + t // 5 % 7}.5\n" for t in range(300))
MARKS = "start,end,phase:1\n" + "".join(
    f"{1 + i * 0.37:.2f},{1.25 + i * 0.37:.2f},{1.1 + i * 0.37:.2f}\n" for i in range(10)
)
PROFILE = ("profile", "--no-store", "--sensor-window", "25ms", "--log")

TABLES = {
    "sweep": Sample(IMPORT, csv_text(sweep_rows())),
    "Wang and Chu's sweep": Sample(IMPORT, WANG_AND_CHU),
    "nvprof metrics": Sample(IMPORT, NVPROF),
    "nvprof times": Sample(IMPORT, NVPROF_TIMES),
    "ncu details": Sample(IMPORT, NCU),
    "ncu raw": Sample(IMPORT, NCU_RAW),
    "published cycles": Sample(("savings", FILE, "power"), CYCLES, {"power": POWER}),
    "published power": Sample(("savings", FILE, "cycles"), POWER, {"cycles": CYCLES}),
    "power log": Sample(("energy", FILE), LOG),
    "power log in seconds": Sample(("energy", FILE), STEADY_LOG),
    "marks": Sample((*PROFILE, "log", "--marks", FILE), MARKS, {"log": STEADY_LOG}),
}

STUDY = 'constraints = ["x * y <= 8"]\n\n[parameters]\nx = "1..4"\ny = [1, 2.5]\n'
T1 = {"ConfigurationSpace": {"TuningParameters": [{"Name": "x", "Values": "[1, 2.5]"}]}}
T4 = {"results": [{"configuration": {"x": 1}, "times": {"runtimes": [2.5]}, "invalidity": "correct"}]}
ARCHIVE = {"measurements": [{"device": "Card", "workload": "job", "time_s": 2.5, "power_w": 100}]}

DOCUMENTS = {
    "TOML study": Sample(("space", "--list", FILE), STUDY),
    "T1": Sample(("space", "--list", FILE), json.dumps(T1, indent=2)),
    "T4": Sample(IMPORT, json.dumps(T4, indent=2)),
    "Kernel Tuner cache": Sample(IMPORT, json.dumps(json.loads(cache("Card", bowl(3, 4))), indent=2)),
    "export": Sample(IMPORT, json.dumps(ARCHIVE, indent=2)),
}
