"""Show that every configuration of the shipped studies' `paper` scale starts and trains a chunk."""

import contextlib
import os
import sys

os.environ["PJRT_NPROC"] = "1"

from outrider.studies.expansion import Expander
from outrider.studies.study_file import locate, read_study, shipped_studies
from outrider.training.runner import Runner

# Past the warm-up, so that the chunk holds updates and a refresh of the graph.
TICKS = 450

for name in sys.argv[1:] or shipped_studies():
    expander = Expander(read_study(locate(name)), "paper")
    stages = [stage for stage in (expander.tuning(), expander.reported({})) if stage]
    configurations = [each for stage in stages for each in stage.configurations.values()]
    jobs = [each.job(each.seeds[: each.block_size]) for each in configurations]
    for job in sorted(jobs, key=lambda job: hash(job.shape())):
        with contextlib.closing(Runner(job)) as runner:
            runner.advance(TICKS)
            if not runner.progress > 0:
                raise SystemExit(f"{name}: no episode ended for {job.agent}")
    print(f"{name}: all {len(jobs)} configurations trained for {TICKS} steps", flush=True)
