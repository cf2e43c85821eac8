"""Reading a language model with HCM: chunks of its clustered states."""
