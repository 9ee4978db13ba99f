-- `format` stays in this table in every format.
CREATE TABLE onrecord.store (format integer PRIMARY KEY, fingerprint_key bytea NOT NULL);

CREATE TABLE onrecord.workspaces (id text COLLATE "C" PRIMARY KEY, server text);

-- A resource's name may be too long for a B-tree, so the key has its SHA-256.
CREATE TABLE onrecord.holdings (
    workspace text NOT NULL, digest bytea NOT NULL, resource text COLLATE "C" NOT NULL,
    owner text NOT NULL, run text NOT NULL, call text NOT NULL, tags json NOT NULL, since timestamptz NOT NULL,
    made_by text, alias_of text, stamp text, leaving text,
    PRIMARY KEY (workspace, digest)
);
CREATE INDEX holdings_by_prefix ON onrecord.holdings USING spgist (resource);
CREATE INDEX holdings_by_owner ON onrecord.holdings (workspace, owner);
CREATE INDEX holdings_by_alias ON onrecord.holdings USING hash (alias_of);
CREATE INDEX holdings_leaving ON onrecord.holdings (workspace, leaving) WHERE leaving IS NOT NULL;

CREATE TABLE onrecord.doubts (
    workspace text NOT NULL, owner text NOT NULL, run text NOT NULL, call text NOT NULL,
    tags json NOT NULL, since timestamptz NOT NULL, description text NOT NULL,
    PRIMARY KEY (workspace, run, call)
);

CREATE TABLE onrecord.seats (name text PRIMARY KEY, created_at timestamptz NOT NULL, sha256 text NOT NULL);

-- A row counts only while the server process `backend` has the advisory lock `lock`.
CREATE TABLE onrecord.holders (lock bigint, backend integer, holder json NOT NULL, PRIMARY KEY (lock, backend));
