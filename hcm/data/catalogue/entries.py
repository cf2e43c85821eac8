"""The data sets of sequences. A new one is an entry here, and a copy of conf/data/dna.yaml."""

from hcm.data.catalogue import formats
from hcm.data.catalogue.entry import Entry, checksums

ENTRIES = {
    "birdsong": Entry(
        domain="animal song",
        about="songs of a Bengalese finch, each once; a syllable",
        credit="Jin and Nicholson",
        terms="BSD-3",
        remote="NickleDave/pomma/e41dc4b354edb0c3a52685365fd79653e1930d43/pomma/datasets/data",
        folder="birdsong",
        sha256={
            "bl26lb16_sequences.txt": (
                "e7312622df614756490623789c005de40e04f553c81c645044ee2c1043025b0a"
            )
        },
        read=formats.distinct_songs,
    ),
    "humpback": Entry(
        domain="animal song",
        about="recordings of humpback whales; a sound unit",
        credit="Owen et al. (2019), through Youngblood",
        terms="repository under GPL-3",
        remote="masonyoungblood/whale_efficiency/d12b582c1164e94e6c7a9892837db9be7d8b9464/docs"
        "/data/humpback_owen_2019",
        folder="humpback",
        sha256={"phrases.txt": "7816611d34bb640cebb88f63f2dc48be2f93edb1dcceb89a3f25fab4b1a8ee09"},
        read=formats.whale_recordings,
    ),
    "mouse": Entry(
        domain="behaviour",
        about="mice in an open field; a bout of one of 25 clusters of movement",
        credit="von Ziegler, Roessler et al. (2023)",
        terms="GPL-3",
        remote="ETHZ-INS/BehaviorFlow/1a4a495ad8d0e3d7c8f42a6c23b597ed56872157/ExampleData"
        "/CSVinput",
        folder="mouse",
        sha256=checksums("mouse.sha256"),
        read=formats.mouse_bouts,
    ),
    "jigs": Entry(
        domain="music",
        about="folk tunes in ABC notation, without header lines; a character",
        credit="Nottingham Music Database, cleaned by Jukedeck",
        terms="GPL-3",
        remote="jukedeck/nottingham-dataset/0992bb6cd864f6d4b90d6663e08c0ef53ffaa08f/ABC_cleaned",
        folder="nottingham",
        sha256={"jigs.abc": "5bb6f621e443bde552540810e3ea53e53531fd22258736e338d795e7a5bdcaf5"},
        read=formats.abc_tunes,
    ),
    "chess": Entry(
        domain="games",
        about="games of one tournament; a move",
        credit="Marco Costalba's test files",
        terms="repository under GPL-3",
        remote="mcostalba/chess_db/d752741c6b82d9ad3341ebc877a3272979586671/pgn",
        folder="chess",
        sha256={
            "scarborough_2001.pgn": (
                "70020e1c15dfb755b1f4b41675c565d8dfcda8eb52698634ba445d2712be6358"
            )
        },
        read=formats.pgn_games,
    ),
    "permits": Entry(
        domain="event logs",
        about="applications for an environmental permit; an activity",
        credit="Tax, Verenich, La Rosa and Dumas (2017)",
        terms="no licence stated",
        remote="verenich/ProcessSequencePrediction/9f51f9a30574a71465bb394a7ed82eee0338d10d/data",
        folder="event_logs",
        sha256={
            "env_permit.csv": "ae43bc542b6dd090e1fd159ac03e4a4672ddd86360fc93eb327829d033d7dc89"
        },
        read=formats.cases,
    ),
    "life_courses": Entry(
        domain="life courses",
        about="young people's school and work over six years (mvad); a month",
        credit="McVicar and Anyadike-Danes (2002), through Sequenzo",
        terms="repository under BSD-3",
        remote="Liang-Team/Sequenzo/9ad351def310f562f81baa3a2a60ea3de9a9b780/sequenzo/datasets",
        folder="life_courses",
        sha256={"mvad.csv": "b13ea4bdcd715b6bed9bc75fde5ef0ecd1095e35239e3fdbe5b48c59922998d1"},
        read=formats.monthly_states,
    ),
    "dna": Entry(
        domain="DNA",
        about="one contig of a bacterial genome; a base",
        credit="pyhmmer's test data",
        terms="repository under MIT",
        remote="althonos/pyhmmer/956c542559a077d4ecfe8904c887331c621f988c/src/pyhmmer/tests/data"
        "/seqs",
        folder="dna",
        sha256={
            "1390.SAMEA104415756.OFHT01000022.fna": (
                "b61f5460aa8a03ca0561c5261aec6d3f85469bdc7ce2c96699ac793512b67329"
            )
        },
        read=formats.fasta_records,
    ),
    "protein": Entry(
        domain="protein",
        about="the proteins of a bacterium; an amino acid, or the closing *",
        credit="pyhmmer's test data",
        terms="repository under MIT",
        remote="althonos/pyhmmer/956c542559a077d4ecfe8904c887331c621f988c/src/pyhmmer/tests/data"
        "/seqs",
        folder="protein",
        sha256={
            "938293.PRJEB85.HG003687.faa": (
                "7190c967978a9921f69dadc710db2d826b41ec738894bf51c1d439106d0a4a08"
            )
        },
        read=formats.fasta_records,
    ),
    "progc": Entry(
        domain="code",
        about="one C program; a character",
        credit="Calgary corpus: Bell, Cleary and Witten (1990)",
        terms="no licence stated",
        remote="pfalcon/canterbury-corpus/c380ef9dc1dc62691757fdfeebdc2f85710e1e46/calgary",
        folder="calgary",
        sha256={"progc": "151377a9d6aa9b7e872000269707a15e2b038c826340628e6f4d8b4db9ec3c19"},
        read=formats.characters,
    ),
    "paper1": Entry(
        domain="prose",
        about="one technical paper, with its troff markup; a character",
        credit="Calgary corpus: Bell, Cleary and Witten (1990)",
        terms="no licence stated",
        remote="pfalcon/canterbury-corpus/c380ef9dc1dc62691757fdfeebdc2f85710e1e46/calgary",
        folder="calgary",
        sha256={"paper1": "8d9c42d9fa58b5bce1a8b5fae3cc27c9eb7cc7a032bc12a633d44e816497e143"},
        read=formats.characters,
    ),
    "moby_dick": Entry(
        domain="prose",
        about="one novel; a character",
        credit="Herman Melville; Project Gutenberg",
        terms="public domain in the USA",
        remote="GITenberg/Moby-Dick--Or-The-Whale_2701/bdf1948e6cd00963730971e5624e764a35f238c3",
        folder="moby_dick",
        sha256={"2701.txt": "f17ab08e0ad8c6e43d1e85e3cdae4e1b617ae35069cee7db8dcd457c87b1ec76"},
        read=formats.novel,
    ),
    # These are the corpora of `experiment=words`. In the suite, they would make half of it text.
    "brent": Entry(
        domain="language",
        about="English said to children, without spaces; a phoneme",
        credit="Bernstein-Ratner (1987), Brent and Cartwright (1996), and CHILDES (MacWhinney and"
        " Snow 1985)",
        terms="cite all three",
        remote="coltekin/seg/ff3fffa07a92bc2791ac89101d1c1ab4a50d513d/data",
        folder="brent",
        sha256={"br-phono.txt": "b76e44c4270cb80e4c1a509fbb9781f077af4a47fec9f2d014b51b044d6c7c99"},
        read=formats.unspaced_lines,
        in_suite=False,
    ),
    "sesotho": Entry(
        domain="language",
        about="Sesotho said to children, without spaces; a letter",
        credit="Demuth (1992), Johnson (2008) and CHILDES, through Blanchard",
        terms="cite all",
        remote="dan-blanchard/PHOCUS/7dbbc4a2dfe71f2c34ae416d8801b20721ad7a9e/corpora",
        folder="sesotho",
        sha256={
            "sesotho-word-gold.txt": (
                "c3eb900ebc76e64126ff9c5a003c27e86b6ea26c375137a3ddd69648f436c7c9"
            )
        },
        read=formats.unspaced_lines,
        in_suite=False,
    ),
    "mboshi": Entry(
        domain="language",
        about="utterances in Mboshi, without spaces; a letter",
        credit="Godard et al. (2018)",
        terms="no licence stated",
        remote="besacier/mboshi-french-parallel-corpus/83c5b428a8251881711fa45e4ea5bb5ea6bcdc9b"
        "/ZRC_scoring/mboshi",
        folder="mboshi",
        sha256={"gold.txt": "2f9dd17a65d0337898d5cc89f13c61ff4be8e68377fce43db10e42a6b3cd1929"},
        read=formats.unspaced_lines,
        in_suite=False,
    ),
    "turkish": Entry(
        domain="language",
        about="written sentences; a character",
        credit="Universal Dependencies, the Turkish PUD treebank",
        terms="CC BY-SA 3.0",
        remote="UniversalDependencies/UD_Turkish-PUD/63a134a087c8475ea832713b960baba8ff2f9401",
        folder="ud",
        sha256={
            "tr_pud-ud-test.conllu": (
                "7c1b6fe01662a7617758fbecdda6af6fc3914ace46b1809d6514af0a1c1df88c"
            )
        },
        read=formats.treebank_sentences,
        in_suite=False,
    ),
    "finnish": Entry(
        domain="language",
        about="written sentences; a character",
        credit="Universal Dependencies, the Finnish PUD treebank",
        terms="CC BY-SA 4.0",
        remote="UniversalDependencies/UD_Finnish-PUD/fa2c5ad1df6b18333b29fe87d093051097f36365",
        folder="ud",
        sha256={
            "fi_pud-ud-test.conllu": (
                "a33821b600b818be9d3b0620d33ca54057605ab68845cdee3d649220dbd62e6e"
            )
        },
        read=formats.treebank_sentences,
        in_suite=False,
    ),
    "chinese": Entry(
        domain="language",
        about="written sentences; a character",
        credit="Universal Dependencies, the Chinese PUD treebank",
        terms="CC BY-SA 3.0",
        remote="UniversalDependencies/UD_Chinese-PUD/2849afd946a8c01b3e9acdf3e7afa8670cf2777d",
        folder="ud",
        sha256={
            "zh_pud-ud-test.conllu": (
                "e12582af2e2bbc2e27155ca7dc12b6fc4a037dbc716e1f805d67e34ffb2596b3"
            )
        },
        read=formats.treebank_sentences,
        in_suite=False,
    ),
}
