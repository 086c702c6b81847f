rule train_class:
    """Fit one class, or refit the winner. No rule of this file has test data among its inputs."""
    input:
        train=f"{STORE}/data/{{key}}/train.nc",
    output:
        fit=f"{STORE}/{{stage}}/{{key}}/{{model_class}}/fit.json",
    log:
        f"{LOGS}/{{stage}}/{{key}}/{{model_class}}.log",
    wildcard_constraints:
        model_class="[^/]+-[0-9a-f]+",
    conda:
        ENVIRONMENT
    threads: lambda wildcards: plans.request(wildcards).threads
    resources:
        mem_mb=plans.megabytes,
        runtime=plans.minutes,
    params:
        script=plans.script("train_class"),
        settings=lambda wildcards: plans.task(wildcards).model_dump_json(),
    shell:
        RUN


# A rule of its own, so that a cluster's profile can send it to the GPU partition.
use rule train_class as train_class_on_gpu with:
    wildcard_constraints:
        model_class=r"[^/]+\.gpu",
    conda:
        str(ROOT / "envs" / "cuda.yaml")


checkpoint rank_classes:
    """Compute each class's penalty, and select one."""
    input:
        train=lambda wildcards: plans.of(wildcards).train,
        fits=plans.fits,
    output:
        ranking=f"{STORE}/rankings/{{key}}/ranking.json",
    log:
        f"{LOGS}/rank_classes/{{key}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=plans.megabytes,
    params:
        script=plans.script("rank_classes"),
        settings=plans.study,
    shell:
        RUN
