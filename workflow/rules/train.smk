rule train_class:
    """Fit one class. No rule of this file has test data among its inputs."""
    input:
        train=f"{STORE}/data/{{key}}/train.nc",
    output:
        fit=f"{STORE}/classes/{{key}}/{{model_class}}/fit.json",
    log:
        f"{LOGS}/train_class/{{key}}/{{model_class}}.log",
    conda:
        ENVIRONMENT
    params:
        script=plans.script("train_class"),
        settings=lambda wildcards: plans.task(wildcards),
    shell:
        RUN


checkpoint rank_classes:
    """Compute each class's penalty, and select one."""
    input:
        train=lambda wildcards: plans.of(wildcards).train,
        fits=plans.fits,
    output:
        ranking=f"{STORE}/rankings/{{key}}/ranking.json",
    log:
        f"{LOGS}/rank_classes/{{key}}.log",
    conda:
        ENVIRONMENT
    params:
        script=plans.script("rank_classes"),
        settings=plans.study,
    shell:
        RUN


# Validation's winner is fitted to all the training data. SRM's is fitted to a part of them, and
# its errors on the rest shape the claims.
use rule train_class as refit_winner with:
    output:
        fit=f"{STORE}/refits/{{key}}/{{model_class}}/fit.json",
    log:
        f"{LOGS}/refit_winner/{{key}}/{{model_class}}.log",
    params:
        script=plans.script("train_class"),
        settings=lambda wildcards: plans.task(wildcards, refit=True),
