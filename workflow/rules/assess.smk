rule score_classes:
    """Measure each class's risk and free-run error on the test data."""
    input:
        train=lambda wildcards: plans.of(wildcards).train,
        test=lambda wildcards: plans.of(wildcards).test,
        learned=plans.learned,
    output:
        scores=f"{STORE}/scores/{{key}}/scores.json",
    log:
        f"{LOGS}/score_classes/{{key}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=plans.megabytes,
        runtime=plans.minutes,
    params:
        script=plans.script("score_classes"),
        settings=plans.study,
    shell:
        RUN


rule certify_model:
    """Make the claims about the selected model."""
    input:
        train=lambda wildcards: plans.of(wildcards).train,
        test=lambda wildcards: plans.of(wildcards).test,
        learned=plans.learned,
    output:
        certificate=f"{STORE}/assessed/{{key}}/certificate.json",
        model=f"{STORE}/assessed/{{key}}/model.nc",
    log:
        f"{LOGS}/certify_model/{{key}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=plans.megabytes,
        runtime=plans.minutes,
    params:
        script=plans.script("certify_model"),
        settings=lambda wildcards: plans.of(wildcards).experiment.model_dump_json(),
    shell:
        RUN
