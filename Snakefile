# Train a hierarchy of model classes, select one, and certify it: see docs/architecture.md.

import sys
from pathlib import Path

from snakemake.settings.types import DeploymentMethod
from snakemake.utils import min_version

min_version("9.27")

ROOT = Path(workflow.basedir).absolute()
sys.path.insert(0, str(ROOT / "workflow"))

from dynsrm.errors import ERROR_MARK, InputError
from dynsrm.config.experiment import NAME, read_config
from dynsrm.pipeline.console import Console
from dynsrm.pipeline.plan import STORE
from dynsrm.pipeline.plans import Plans
from dynsrm.pipeline.resources import limit_memory
from dynsrm.pipeline.store import lock_results

LOGS = "results/{experiment}/logs"
ENVIRONMENT = str(ROOT / "envs" / "cpu.yaml")
# Every script takes its settings as JSON on standard input, then its outputs and its inputs.
RUN = "{params.script:q} {output:q} {input:q} <<< {params.settings:q} &> {log:q}"

# A `configfile:` line would add the default experiments to the user's own.
files = [Path(file) for file in workflow.overwrite_configfiles or ()]
try:
    experiments = read_config(files or ([] if config else [ROOT / "config.yaml"]), config)
    isolated = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
    plans = Plans(experiments, ROOT, checkpoints, isolated)
    if workflow.is_main_process:
        plans.check_results()
except (InputError, OSError) as error:
    sys.exit(f"{ERROR_MARK}{error}")
console = Console(plans.main.values(), workflow)


wildcard_constraints:
    experiment=NAME,
    key="[0-9a-f]+",
    stage="classes|refits",


onstart:
    lock_results()
    console.start()
    if workflow.local_exec:
        plans.warm_up()


onsuccess:
    console.finish()


onerror:
    console.finish()


include: "workflow/rules/data.smk"
include: "workflow/rules/train.smk"
include: "workflow/rules/assess.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        expand(rules.publish_results.output, experiment=experiments),
        *map(plans.stored, experiments),
