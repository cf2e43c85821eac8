_target_: hcm.data.catalogue.source.PublicData
name: life_courses
