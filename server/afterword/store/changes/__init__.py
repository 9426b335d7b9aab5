"""How anything is changed: lock the user, load, let the rules decide, store, and then announce."""
