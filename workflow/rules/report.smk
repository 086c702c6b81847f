rule summarise_sweep:
    """Gather a sweep's repeats, and fit their slopes."""
    input:
        plans.repeats,
    output:
        directory(f"{STORE}/reports/{{key}}/sweep"),
    log:
        f"{LOGS}/summarise_sweep/{{key}}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        script=plans.script("summarise_sweep"),
        settings=plans.sweep,
    shell:
        RUN


rule write_report:
    """Write the table of classes, the claims, the figures and the page."""
    input:
        drawn=lambda wildcards: plans.of(wildcards).reported("sweep"),
        result=plans.result,
    output:
        directory(f"{STORE}/reports/{{key}}/pages"),
    log:
        f"{LOGS}/write_report/{{key}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=plans.megabytes,
        runtime=plans.minutes,
    params:
        script=plans.script("write_report"),
        settings=lambda wildcards: plans.of(wildcards).page_job.model_dump_json(),
    shell:
        RUN


rule publish_results:
    """Copy the current config's results to their fixed names."""
    input:
        lambda wildcards: limit_memory(workflow),
        unpack(plans.published),
    output:
        "results/{experiment}/data/train.nc",
        "results/{experiment}/data/test.nc",
        "results/{experiment}/model.nc",
        "results/{experiment}/figures/errors.pdf",
        report("results/{experiment}/figures/errors.png", category="{experiment}"),
        report("results/{experiment}/certificates.json", category="{experiment}"),
        report("results/{experiment}/summary.csv", category="{experiment}"),
        page=report("results/{experiment}/report.html", category="{experiment}"),
    log:
        f"{LOGS}/publish_results.log",
    localrule: True
    conda:
        ENVIRONMENT
    resources:
        mem_mb=plans.megabytes,
    params:
        script=plans.script("publish_results"),
        key=lambda wildcards: plans.of(wildcards).report_key,
        folder=subpath(output.page, parent=True),
    shell:
        "{params.script:q} {params.key} {params.folder:q} {input.files:q} {input.folders:q} 2> {log:q}"
