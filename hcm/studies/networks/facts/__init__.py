"""Where does a language model recall a fact, and can the fact be rewritten?"""
