_target_: hcm.data.catalogue.source.PublicData
name: chess
