-- Notes on the install

ALTER TABLE facts RENAME TO install_notes;
