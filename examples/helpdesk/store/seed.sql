CREATE TABLE tickets (
	id         INTEGER PRIMARY KEY,
	title      TEXT NOT NULL,
	priority   INTEGER NOT NULL CHECK (priority BETWEEN 0 AND 2),
	team       TEXT,
	due        TEXT,
	resolution TEXT,
	comments   TEXT NOT NULL DEFAULT '[]'
);

INSERT INTO tickets (title, priority, team, due, resolution) VALUES
	('The VPN drops every hour', 2, 'network', '2030-03-01', NULL),
	('The printer jams', 0, NULL, NULL, NULL),
	('Locked out of email', 1, 'accounts', NULL, 'Reset the password.');
