"""Prints the licences of all that the packages bundle, as the conda environments named in the arguments have them."""

import json
import sys
from pathlib import Path

BUNDLED = """cli11 eigen fmt libboost-headers libsqlite libstdcxx-devel nlohmann_json opencl-headers pybind11
re2 sqlitecpp tomlplusplus"""
RULE = "=" * 79

records = [json.loads(path.read_text()) for folder in sys.argv[1:] for path in Path(folder).glob("conda-meta/*.json")]
# The compiler's packages have the processor in their names.
installed = {record["name"].partition("_linux-")[0]: record for record in reversed(records)}
print("Wattune's packages contain the following software, unmodified. Its source is available from its authors.")
for name in BUNDLED.split():
    record = installed[name]
    print(f"\n{RULE}\n{name} {record['version']}, under {record['license']}\n{RULE}")
    for path in sorted(Path(record["extracted_package_dir"]).glob("info/licenses/**/*")):
        if path.is_file():
            print(f"\n{path.read_text()}")
print(f"\n{RULE}\n{(Path(__file__).parents[1] / 'third_party/chart.js/LICENSE').read_text()}")
