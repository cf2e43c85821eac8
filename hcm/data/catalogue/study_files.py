"""The pins of files that a study reads in a way of its own."""

from hcm.data.catalogue.entry import Origin, checksums

STUDY_FILES = [
    Origin(
        credit="Wu, Éltető, Dasgupta and Schulz (2022)",
        terms="CC BY 4.0, according to the paper",
        remote="swu32/HCM/c6544f83a4fdb815d8f4545bfc2ee19ad415d441/OutputData",
        folder="srt_wu",
        sha256={
            "hcm_rnn_rt_p.pkl": "cd85b02590f167cb4c7efdacca7fee8f7d9511b9d7bfe8fe310bf77c476f0ebb"
        },
    ),
    Origin(
        credit="Wu, Éltető, Dasgupta and Schulz (2022)",
        terms="CC BY 4.0, according to the paper",
        remote="swu32/HCM/c6544f83a4fdb815d8f4545bfc2ee19ad415d441/InputData/human_data",
        folder="srt_wu",
        sha256={
            "c3_chunks.pkl": "746a05200ae4cbf6f45c58155d70a49b42ae9b1674d1174c0c5b88fac2595aca"
        },
    ),
    Origin(
        credit="Wu, Éltető, Dasgupta and Schulz (2022)",
        terms="repository under MIT",
        remote="swu32/HCM/c6544f83a4fdb815d8f4545bfc2ee19ad415d441/InputData/gif_data",
        folder="squid",
        sha256={"octo_25.gif": "5eb4af333ce2be18f9a08bb9fb99b605b9306e175e502ac58318d8cf15529d18"},
    ),
    Origin(
        credit="Richardson, Lisandrelli, Riobueno-Naylor and Saxe (2018)",
        terms="PDDL",
        remote="OpenNeuroDatasets/ds000228/dafa3a5237adc54de843ef584ab2261fcd901378",
        folder="fmri",
        sha256={
            "participants.tsv": "4631ad64f54bea355253482471cafa258fc46a549cf98f92760c8f5df19d6a4d"
        },
    ),
    Origin(
        credit="Verwer, Eyraud and de la Higuera (2012)",
        terms="academic research only; cite them",
        remote="tudelft-cda-lab/FlexFringe/4e5ed7d27ab1f561d9eb22454a6b7f21a5f8223a/data"
        "/PAutomaC-competition_sets",
        folder="pautomac",
        sha256=checksums("pautomac.sha256"),
    ),
    Origin(
        credit="Demuth (1992), Johnson (2008) and CHILDES, through Blanchard",
        terms="cite all",
        remote="dan-blanchard/PHOCUS/7dbbc4a2dfe71f2c34ae416d8801b20721ad7a9e/corpora",
        folder="sesotho",
        sha256={
            "sesotho-morph-gold.txt": (
                "09643a1757c27afb14abf99b9421c3353f5a1ed91a7f23ad54f1d8734dc6dafc"
            )
        },
    ),
    Origin(
        credit="Blanchard's PHOCUS results page",
        terms="no licence stated",
        remote="dan-blanchard/dan-blanchard.github.io/2b8c7dcbfceb92f5d4f1e9896678e3952a382b42"
        "/papers/phocus-jcl",
        folder="published_segmentations",
        sha256={
            "ses-gw-2grams.txt": (
                "14f2cc70618bc5c5b2c618b9b3c55e37fceb752a2ca50a31a84ff1e383cd057a"
            ),
            "br-old-johnson-colloc.txt": (
                "765a0dce24ce59d1af38452c9a965958c61ecbc5429d281aa9de9cbc450fc69b"
            ),
        },
    ),
    Origin(
        credit="Rieck et al.",
        terms="the licence of their repository",
        remote="BorgwardtLab/fMRI_Cubical_Persistence"
        "/5a4773333a33f86c17bbd0604cc48a361fc9a35f/data",
        folder="fmri",
        sha256={
            "annotations.csv": "2ddc1464d6ba8eb75b09b2f7182b17da9795c92e43fd0696e005eba6f2f31b45"
        },
        saved_as="scenes.csv",
    ),
    Origin(
        credit="von Ziegler, Roessler et al. (2023)",
        terms="GPL-3",
        remote="ETHZ-INS/BehaviorFlow/1a4a495ad8d0e3d7c8f42a6c23b597ed56872157/ExampleData",
        folder="",
        sha256={
            "Example_metadata.csv": (
                "e867c498194bc31438a6c2765630442f12393e85f6cb8ccd25396a5fdaeb8387"
            )
        },
        saved_as="mouse_metadata.csv",
    ),
]
