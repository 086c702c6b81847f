rule write_summary:
    """Write the table of classes and the list of claims."""
    input:
        plans.result,
    output:
        summary=f"{STORE}/reports/{{key}}/summary.csv",
        certificates=f"{STORE}/reports/{{key}}/certificates.json",
        ranking=f"{STORE}/reports/{{key}}/ranking.txt",
    log:
        f"{LOGS}/write_summary/{{key}}.log",
    conda:
        ENVIRONMENT
    params:
        script=plans.script("write_summary"),
        settings=plans.study,
    shell:
        RUN


rule draw_figures:
    """Draw the figures."""
    input:
        plans.result,
    output:
        figures=directory(f"{STORE}/reports/{{key}}/figures"),
    log:
        f"{LOGS}/draw_figures/{{key}}.log",
    conda:
        ENVIRONMENT
    params:
        script=plans.script("draw_figures"),
        settings=plans.study,
    shell:
        RUN


rule publish_results:
    """Copy the current config's results to their fixed names."""
    input:
        unpack(plans.published),
    output:
        "results/{experiment}/data/train.nc",
        "results/{experiment}/data/test.nc",
        "results/{experiment}/model.nc",
        "results/{experiment}/certificates.json",
        "results/{experiment}/figures/errors.pdf",
        "results/{experiment}/figures/errors.png",
        summary="results/{experiment}/summary.csv",
    log:
        f"{LOGS}/publish_results.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        script=plans.script("publish_results"),
        folder=subpath(output.summary, parent=True),
        key=lambda wildcards: plans.of(wildcards).report_key,
    shell:
        "{params.script:q} {params.key} {params.folder:q} {input.train:q} {input.test:q} "
        "{input.figures:q} {input.model:q} {input.certificates:q} {input.summary:q} 2> {log:q}"
