"""The paper's other studies: chunk growth, transfer, noise, motifs, images, video and fMRI."""
