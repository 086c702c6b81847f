"""Write the table of classes, the claims, and the text that ends a run."""

from dynsrm.atomic import write_text
from dynsrm.pipeline.jobs import job
from dynsrm.pipeline.stored import read_result
from dynsrm.study import Study

with job(Study) as (study, (summary, certificates, ranking, *inputs)):
    result = read_result(study, inputs)
    write_text(summary, result.summary.to_csv(index=False))
    write_text(certificates, result.certified.certificate.claims_json())
    write_text(ranking, repr(result))
