ALTER TABLE holdings ADD COLUMN held_as TEXT NOT NULL DEFAULT 'created';
UPDATE holdings SET held_as = 'lent' WHERE call = '' AND run GLOB 'by-hand-*';

CREATE TABLE uses (
    workspace TEXT NOT NULL, token TEXT NOT NULL, since_us INTEGER NOT NULL, record TEXT NOT NULL,
    PRIMARY KEY (workspace, token)
) STRICT;

CREATE TABLE sightings (
    workspace TEXT NOT NULL, digest INTEGER NOT NULL, at_us INTEGER NOT NULL, is_gone INTEGER NOT NULL,
    PRIMARY KEY (workspace, digest)
) STRICT, WITHOUT ROWID;
CREATE INDEX sightings_by_time ON sightings (workspace, at_us);

CREATE TABLE changes (
    id INTEGER PRIMARY KEY, workspace TEXT NOT NULL, owner TEXT NOT NULL, run TEXT NOT NULL, call TEXT NOT NULL,
    since_us INTEGER NOT NULL, resource TEXT NOT NULL, effect TEXT NOT NULL
) STRICT;

CREATE TABLE refusals (
    workspace TEXT NOT NULL, owner TEXT NOT NULL, run TEXT NOT NULL, call TEXT NOT NULL,
    since_us INTEGER NOT NULL, fingerprint TEXT NOT NULL, record TEXT NOT NULL,
    PRIMARY KEY (workspace, run, call)
) STRICT;
CREATE INDEX refusals_by_fingerprint ON refusals (workspace, fingerprint);
CREATE INDEX refusals_by_time ON refusals (workspace, since_us);
