checkpoint prepare_data:
    """Simulate or read the trajectories, and set the test share aside."""
    output:
        train=f"{STORE}/data/{{key}}/train.nc",
        set_aside=f"{STORE}/data/{{key}}/set_aside.nc",
        sizes=f"{STORE}/data/{{key}}/sizes.json",
    log:
        f"{LOGS}/prepare_data/{{key}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: plans.data_request(wildcards, "data").megabytes(attempt),
        runtime=lambda wildcards, attempt: plans.data_request(wildcards, "data").minutes(attempt),
    params:
        script=plans.script("prepare_data"),
        settings=lambda wildcards: plans.data_job(wildcards, "data"),
    shell:
        RUN


rule prepare_test_data:
    """Simulate or read `test_data`."""
    input:
        train=lambda wildcards: plans.of(wildcards).train,
    output:
        test=f"{STORE}/test/{{key}}/test.nc",
    log:
        f"{LOGS}/prepare_test_data/{{key}}.log",
    conda:
        ENVIRONMENT
    resources:
        mem_mb=lambda wildcards, attempt: plans.data_request(wildcards, "test_data").megabytes(
            attempt
        ),
        runtime=lambda wildcards, attempt: plans.data_request(wildcards, "test_data").minutes(
            attempt
        ),
    params:
        script=plans.script("prepare_test_data"),
        settings=lambda wildcards: plans.data_job(wildcards, "test_data"),
    shell:
        RUN
