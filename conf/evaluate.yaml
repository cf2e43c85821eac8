defaults:
  - _self_
  - study: null  # neither is used, but some data configs choose them
  - model: null
  - data: none
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

results: results
published: null   # the authors' kl_curves.csv, to draw beside ours
checkpoint: null  # score this checkpoint or saved model on data=, instead of writing the report
architecture: null  # of a model=torch checkpoint: the module's class, such as my_module.Net
track: null  # of a checkpoint: frozen or adaptive; null is frozen, unless the model was fitted to adapt
dashboard: null   # ENTITY/PROJECT: publish the wandb workspace there, instead of writing the report
seed: 0

hydra:
  run:
    dir: .
  output_subdir: null
  help:
    template: |
      Write the report, score a checkpoint, or publish the wandb dashboard.

        hcm-evaluate results=DIR
        hcm-evaluate checkpoint=FILE data=file data.path=other.txt
        hcm-evaluate dashboard=ENTITY/PROJECT

      In a checkout, `python evaluate.py` is the same. Change any setting with KEY=VALUE:

      $CONFIG
