"""A lab's recordings and its table of subjects: do the groups differ in their chunks?"""
