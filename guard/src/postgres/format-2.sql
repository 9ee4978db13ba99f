ALTER TABLE onrecord.holdings ADD COLUMN held_as text NOT NULL DEFAULT 'created';
UPDATE onrecord.holdings SET held_as = 'lent' WHERE call = '' AND run LIKE 'by-hand-%';

CREATE TABLE onrecord.uses (
    workspace text NOT NULL, token text NOT NULL, since timestamptz NOT NULL, record json NOT NULL,
    PRIMARY KEY (workspace, token)
);

CREATE TABLE onrecord.sightings (
    workspace text NOT NULL, digest bigint NOT NULL, at timestamptz NOT NULL, is_gone boolean NOT NULL,
    PRIMARY KEY (workspace, digest)
);
CREATE INDEX sightings_by_time ON onrecord.sightings (workspace, at);

CREATE TABLE onrecord.changes (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace text NOT NULL, owner text NOT NULL, run text NOT NULL, call text NOT NULL,
    at timestamptz NOT NULL, resource text NOT NULL, effect text NOT NULL
);

CREATE TABLE onrecord.refusals (
    workspace text NOT NULL, owner text NOT NULL, run text NOT NULL, call text NOT NULL,
    at timestamptz NOT NULL, fingerprint text NOT NULL, is_approved boolean NOT NULL, record json NOT NULL,
    PRIMARY KEY (workspace, run, call)
);
CREATE INDEX refusals_approved ON onrecord.refusals (workspace, fingerprint) WHERE is_approved;
CREATE INDEX refusals_by_time ON onrecord.refusals (workspace, at);

UPDATE onrecord.store SET format = 2;
