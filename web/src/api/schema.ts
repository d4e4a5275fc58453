// Written by `npm run types`, from the OpenAPI document.

export type paths = Record<string, never>;
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        /** @description What the caller may do. */
        Access: {
            /** @description Whether it sees every tenant. */
            all_tenants: boolean;
            /** @description What the server's operator calls the index, for a caller who sees all of it. */
            index: string | null;
            /** @description Whether it may post events. */
            ingest: boolean;
            /** @description Whether it may ask for `users`. */
            user_ids: boolean;
        };
        /** @description The active generation. */
        Active: {
            /**
             * Format: date-time
             * @description When it became active.
             */
            activated_at?: string;
            /**
             * Format: date
             * @description The last day of every window.
             */
            as_of: string;
            /**
             * Format: date-time
             * @description Every event that reached the source before this moment is in the build.
             */
            complete_until?: string | null;
            /** @description The list of erased users that it was built without. */
            erasure?: components["schemas"]["Erasure"];
            /** @description Its repeats and paths, if it has any. */
            extras?: components["schemas"]["Extras"];
            /** @description The generation's name. */
            generation: string;
            /**
             * Format: uint16
             * @description The length of the longest window.
             */
            horizon_days: number;
            /** @description What SQL calls its columns, if its build recorded that. */
            input_columns?: components["schemas"]["InputColumns"];
            /** @description Whether streamed events are added to it. Absent if the index has never been fed any. */
            live?: boolean;
            /** @description Whether its names and ids are stored in one spelling, as with `--merge-similar-names`. */
            merges_similar_names?: boolean;
            /** @description Why they are not. */
            not_live_reason?: string;
            /** @description How it came about, unless someone built it in full. */
            origin?: components["schemas"]["Origin"];
            /** @description Where it is. */
            table?: components["schemas"]["Table2"];
            /** @description Its timelines, if it has any. */
            timelines?: components["schemas"]["TimelineSummary"];
            /** @description The IANA time zone in which days begin. */
            timezone: string;
            /** @description Sums over all tenants. */
            totals?: components["schemas"]["Totals"];
        };
        Batch: {
            requests: components["schemas"]["Request"][];
        };
        Days: number | number[];
        /** @description One state of an index's list of erased users. Each has all the users of the one before. */
        Erasure: {
            /**
             * Format: date-time
             * @description When it began.
             */
            at: string;
            /** @description The generation whose folder has the list. */
            home: string;
            /**
             * Format: uint32
             * @description Counts the erasures, from 1.
             */
            number: number;
        };
        /** @description How every failure is written. */
        Error: {
            error: components["schemas"]["ErrorDetail"];
            /** @description The request's `id`. */
            id?: unknown;
        };
        ErrorDetail: {
            /** @description For programs. */
            code: string;
            /** @description The cause and the remedy. */
            message: string;
        };
        /** @description The users who did one event. */
        EventUsers: {
            /** @description Its name. */
            event: string;
            /**
             * @description Absent unless the number is uncertain.
             * @constant
             */
            exact?: false;
            /**
             * Format: uint64
             * @description Those who certainly count.
             */
            users: number;
            /**
             * Format: uint64
             * @description If others may, all of them together.
             */
            users_at_most?: number;
        };
        /**
         * @description The length of a period.
         * @enum {string}
         */
        Every: "day" | "week" | "month";
        /**
         * @description What a generation knows of repeats, order and values.
         *
         *     Adding an event twice would change these, so only a full build makes them. An incremental one
         *     drops them if it has timelines, and otherwise carries them forward with their own days.
         */
        Extras: {
            /**
             * Format: date
             * @description The last day of their windows.
             */
            as_of: string;
            /** @description The full build that made them. */
            built_by: string;
            /**
             * Format: uint8
             * @description The most times that an event is counted; 1 without repeats.
             */
            count_up_to: number;
            /** @description Whether those have values. */
            has_values: boolean;
            /**
             * Format: uint16
             * @description The length of the longest window for repeats.
             */
            horizon_days: number;
            /** @description The lengths of the windows that have paths, ascending. */
            path_windows: number[];
            /** @description The sums over `repeats/` and `paths/` together, in which paths count as rows. */
            totals?: components["schemas"]["Totals"];
        };
        /**
         * @description A generation has all that a journal was given before some moment.
         *
         *     That does not make it complete until then: a lagging shard journals old events later.
         */
        Folded: {
            /**
             * Format: uint32
             * @description The CRC-32 of the id of the journal's source.
             */
            source: number;
            /**
             * Format: date-time
             * @description The moment.
             */
            until: string;
        };
        /** @description The answer to a look-up. Partitions are given by their paths, in order. */
        Found: {
            /** @description Its key column. */
            key: string;
            /**
             * Format: date-time
             * @description Partitions that were made after this time are in neither list.
             */
            listed_at: string;
            /** @description Those that held one of the keys when they were read. */
            partitions: string[];
            /** @description The index's table. */
            table: string;
            /** @description Those that may hold any key by now. */
            unsealed: string[];
        };
        /** @description The answer for one value of a property. */
        Group: {
            /**
             * Format: double
             * @description Their mean, if there are any.
             */
            avg?: number | null;
            /**
             * Format: uint64
             * @description How many conversions have a touch.
             */
            conversions?: number;
            /**
             * Format: uint64
             * @description If that is uncertain.
             */
            conversions_at_most?: number;
            /**
             * Format: uint64
             * @description How many values there are.
             */
            count?: number;
            /**
             * Format: uint64
             * @description If that is uncertain.
             */
            count_at_most?: number;
            /** @description Largest first. */
            events?: components["schemas"]["EventUsers"][];
            /**
             * @description Absent unless the data leaves a figure uncertain.
             * @constant
             */
            exact?: false;
            /** @description From once, up to `up_to` times. */
            frequency?: components["schemas"]["TimesUsers"][];
            /**
             * Format: double
             * @description The largest.
             */
            max?: number | null;
            /**
             * Format: double
             * @description The smallest.
             */
            min?: number | null;
            /** @description Largest first, up to the limit. */
            next?: components["schemas"]["EventUsers"][];
            /** @description While more remain, the `after` of the next page. */
            next_after?: string;
            /** @description In the order that the build was given them. */
            properties?: string[];
            /** @description How many of them came back in this period, the next, and so on. */
            returned?: number[];
            /** @description If any of those is uncertain. */
            returned_at_most?: number[];
            /** @description Largest first, up to the limit. */
            sets?: components["schemas"]["SetUsers"][];
            /** @description In the request's order. */
            steps?: components["schemas"]["StepUsers"][];
            /**
             * Format: double
             * @description Their total.
             */
            sum?: number;
            /**
             * Format: double
             * @description The least that `sum` can be, if it is uncertain.
             */
            sum_at_least?: number;
            /**
             * Format: double
             * @description The most.
             */
            sum_at_most?: number;
            /**
             * Format: uint64
             * @description How many events they did.
             */
            total?: number;
            /**
             * Format: uint64
             * @description If that is uncertain.
             */
            total_at_most?: number;
            /**
             * Format: uint
             * @description How many there are without the limit.
             */
            total_sets?: number;
            /**
             * Format: uint
             * @description How many there are without the limit.
             */
            total_values?: number;
            /**
             * Format: uint64
             * @description The conversions with no touch at all, whatever the properties.
             */
            unattributed?: number;
            /**
             * Format: uint64
             * @description If that is uncertain.
             */
            unattributed_at_most?: number;
            /** @description In byte order. */
            user_ids?: string[];
            /**
             * Format: uint64
             * @description Those who certainly count.
             */
            users?: number;
            /**
             * Format: uint64
             * @description If others may, all of them together.
             */
            users_at_most?: number;
            /** @description Null for events with no value. */
            value: string | null;
            /** @description Largest first, up to the limit. */
            values?: components["schemas"]["ValueUsers"][];
        };
        /** @description What became of a body's lines, apart from the blank ones. */
        Ingested: {
            /**
             * Format: uint
             * @description How many were stored as events.
             */
            accepted: number;
            /**
             * Format: uint
             * @description How many were of erased users, and so are kept nowhere.
             */
            erased?: number;
            /**
             * Format: uint
             * @description How many were set aside.
             */
            rejected: number;
            /** @description The first 1,000 of those. */
            rejections: components["schemas"]["Rejection"][];
        };
        /** @description The columns that a build read, by the names that they had. */
        InputColumns: {
            /** @description The columns and Hive folders that held nothing but each row's day. */
            days: string[];
            /**
             * Format: date
             * @description No row of the input was earlier, if that is known.
             */
            earliest?: string;
            /** @description The event's. */
            event: string;
            /** @description Those of them that held integers. */
            integers: string[];
            /** @description In the order of the timelines' properties. */
            properties: string[];
            /** @description Absent without tenants. */
            tenant?: string;
            /** @description The time's. */
            time: string;
            /** @description The user's. */
            user: string;
        };
        /**
         * @description A kind of index data.
         * @enum {unknown}
         */
        Layer: "sets" | "repeats" | "paths" | "timelines";
        /** @description A generation that is being loaded. */
        Loading: {
            /** @description Which one. */
            generation: string;
            /** @description The stage of its last checkpoint. */
            stage: string;
        };
        /**
         * @description Which touch gets the credit.
         * @enum {string}
         */
        Model: "last" | "first";
        /** @description An id or an event name. The integer 7 and the text `7` are the same. */
        Name: string | number;
        /** @description An event name, or a list of them. */
        Names: components["schemas"]["Name"] | components["schemas"]["Name"][];
        /**
         * @description The name of a [`Question`].
         * @enum {string}
         */
        Op: "count" | "events" | "sets" | "funnel" | "next" | "match" | "values" | "frequency" | "retention" | "attribution" | "users" | "properties";
        /** @description How a generation came about. */
        Origin: {
            /** @description The generation that new events were merged into. */
            base?: string;
            /** @description How much of a journal it has. */
            folded?: components["schemas"]["Folded"];
            /**
             * @description A schedule started it, so it must not undo a rollback.
             * @default false
             */
            scheduled: boolean;
        };
        /** @description The SQL to run in place of a query, which may be the query itself. */
        Outcome: {
            /** @description Each filter that was added. */
            pruned: components["schemas"]["Pruned"][];
            /** @description Why not. */
            reason?: string;
            /** @description Whether it differs from the query. */
            rewritten: boolean;
            /** @description The text to run. */
            sql: string;
        };
        /** @description The values that an event must have one of, by property. `null` is no value. */
        Properties: {
            [key: string]: (components["schemas"]["Name"] | null)[];
        };
        /** @description What one filter saves. */
        Pruned: {
            /** @description The index's key column. */
            key: string;
            /**
             * Format: uint
             * @description How many keys the query asks for.
             */
            keys: number;
            /**
             * Format: uint
             * @description How many partitions the index knows.
             */
            partitions: number;
            /**
             * Format: uint
             * @description How many of the known partitions are still read.
             */
            scanned: number;
            /** @description The index's table. */
            table: string;
        };
        Query: {
            /** @description The catalog that it will run in. */
            catalog?: string;
            /** @description The schema that it will run in. */
            schema?: string;
            sql: string;
        };
        /** @description A generation that was turned down. */
        Refusal: {
            /**
             * Format: date-time
             * @description When.
             */
            at: string;
            /** @description Which one. */
            generation: string;
            /** @description The cause and the remedy. */
            reason: string;
        };
        /** @description A line that was set aside. */
        Rejection: {
            /**
             * Format: uint
             * @description From 1, counting blank lines too.
             */
            line: number;
            /** @description What is wrong with it. */
            reason: string;
        };
        /** @description One question about one tenant. */
        Request: {
            /** @description For `users`: the `next_after` of the page before. */
            after?: components["schemas"]["Name"];
            /** @description Users did all of these. */
            all?: components["schemas"]["Name"][];
            /** @description Users did at least one of these. An empty list matches no one. */
            any?: components["schemas"]["Name"][];
            /** @description A property. Each result then has a group for each of its values. */
            by?: string;
            /** @description For `attribution`: the event to explain. */
            conversion?: components["schemas"]["Name"];
            /** @description Window lengths. 1 is the last day alone. */
            days?: components["schemas"]["Days"];
            /** @description Gives a result for each period of the window. Weeks begin on Monday. */
            every?: components["schemas"]["Every"];
            /** @description For `retention`: only users with no earlier `start` in the horizon. */
            first_time?: boolean;
            /**
             * Format: date
             * @description The first day of the window, in place of `days`.
             */
            from?: string;
            /**
             * @description For `next`: the prefix must begin the path.
             * @default false
             */
            from_start?: boolean;
            /** @description Fails the request if another generation is active. */
            generation?: string;
            /** @description Echoed in the response. */
            id?: unknown;
            /**
             * Format: uint
             * @description The most groups, sets, next events, values or ids to list.
             * @default 100
             */
            limit?: number;
            /** @description `false` leaves streamed events out. */
            live?: boolean;
            /** @description For `attribution`: which touch gets it. */
            model?: components["schemas"]["Model"];
            /** @description For `properties`: the one whose values to list. */
            name?: string;
            /** @description Users did none of these. */
            none?: components["schemas"]["Name"][];
            /** @description For `frequency` and `values`: the events that count. By default, all. */
            of?: components["schemas"]["Names"];
            /** @description In a batch; `count` by default. */
            op?: components["schemas"]["Op"];
            /** @description For `match`: a regular pattern of event names, such as `^plan search{2,} .* success`. */
            pattern?: string;
            /** @description For `next` and `values`: events in a row. */
            prefix?: components["schemas"]["Name"][];
            /** @description The request sees only such events. */
            properties?: components["schemas"]["Properties"];
            /** @description For `retention`: what counts as coming back. By default, any event. */
            return?: components["schemas"]["Names"];
            /**
             * Format: uint16
             * @description With `every`: each result covers so many days, up to its period's last.
             */
            rolling?: number;
            /**
             * Format: date
             * @description The same as `from`.
             */
            since?: string;
            /** @description For `retention`: what puts a user in a period's cohort. By default, any event. */
            start?: components["schemas"]["Names"];
            /** @description For `funnel`. Other events may come between them. */
            steps?: components["schemas"]["Step"][];
            /** @description `true` adds the results as flat rows, as CSV has them. */
            table?: boolean;
            /** @description May be left out if the index was built with --no-tenant. */
            tenant?: components["schemas"]["Name"];
            /**
             * Format: date
             * @description The last day of the window. By default, and at the latest, the index's last day.
             */
            through?: string;
            /** @description For `funnel`: with `none`, each step is strictly later than the one before. */
            ties?: components["schemas"]["Ties"];
            /** @description For `funnel`: later steps get `median_seconds`. */
            timing?: boolean;
            /** @description For `attribution`: the events that can get the credit. */
            touch?: components["schemas"]["Names"];
            /**
             * Format: uint
             * @description For `frequency`: the highest `at_least` to list.
             * @default 10
             */
            up_to?: number;
            /** @description Any other filter. */
            where?: components["schemas"]["Where"];
            /** @description For `funnel`, from the first step; for `attribution`, from the touch. */
            within?: components["schemas"]["Within"];
        };
        /** @description The answer to a request. */
        Response: {
            /** @description The build that the layer is from, if that is an earlier generation. */
            carried_from?: string;
            /**
             * Format: date-time
             * @description In a live answer, when the newest event that changed the tenant reached the source, or else
             *     until when the build is complete.
             */
            fresh_through?: string;
            /** @description Where the answer comes from. */
            generation: string;
            /** @description The request's `id`. */
            id?: unknown;
            /** @description The layer that answered. */
            layer: components["schemas"]["Layer"];
            /** @description Whether events since the build are included. */
            live: boolean;
            /** @description Why some figure is uncertain, and the option that would settle it. */
            not_exact_reason?: string;
            /** @description Why an answer that should be live is not. */
            not_live_reason?: string;
            /** @description One for each window in the request's order, or for each period, oldest first. */
            results: components["schemas"]["WindowResult"][];
            /** @description For unknown events that look mistyped, the tenant's nearest name. */
            suggestions?: {
                [key: string]: string;
            };
            /** @description If the request asks for it. */
            table?: components["schemas"]["Table"];
            /** @description The tenant that was asked about. */
            tenant: string;
            /** @description Names in the request that no user of the tenant has. */
            unknown_events: string[];
            /**
             * @description The index has no such tenant.
             * @constant
             */
            unknown_tenant?: true;
        };
        /** @description The users who did exactly these events. */
        SetUsers: {
            /** @description The names, sorted. */
            events: string[];
            /**
             * @description Absent unless the number is uncertain.
             * @constant
             */
            exact?: false;
            /**
             * Format: uint64
             * @description Those who certainly count.
             */
            users: number;
            /**
             * Format: uint64
             * @description If others may, all of them together.
             */
            users_at_most?: number;
        };
        SqlQuery: {
            /** @description A query in Trino's dialect. */
            sql: string;
        };
        /** @description The answer to a query in SQL. */
        SqlResponse: {
            /** @description Where it comes from. */
            generation: string;
            /** @description Its rows. */
            table: components["schemas"]["Table"];
        };
        /**
         * @description The control state as `status` and `GET /v1/status` show it. A caller who is confined to some
         *     tenants sees only the required fields.
         */
        Status: {
            /** @description What queries read. */
            active: components["schemas"]["Active"] | null;
            /** @description Whether scheduled builds are held back, as they are after a rollback. */
            held?: boolean;
            /** @description The generation on its way to being active. */
            loading?: components["schemas"]["Loading"] | null;
            /** @description The generations that rollbacks return to, the next one first. */
            previous?: string[];
            /** @description Generations that were turned down. */
            refused?: components["schemas"]["Refusal"][];
        };
        /** @description An event name, or an event with properties and a limit from the step before. */
        Step: string | number | {
            event: components["schemas"]["Name"];
            properties?: components["schemas"]["Properties"];
            within?: components["schemas"]["Within"];
        };
        /** @description The users who reached one step of a funnel. */
        StepUsers: {
            /** @description Its event. */
            event: string;
            /**
             * @description Absent unless the number is uncertain.
             * @constant
             */
            exact?: false;
            /**
             * Format: uint64
             * @description With `timing`, the lower median of their fastest times from the first step, or null.
             */
            median_seconds?: null | number;
            /**
             * Format: uint64
             * @description Those who certainly count.
             */
            users: number;
            /**
             * Format: uint64
             * @description If others may, all of them together.
             */
            users_at_most?: number;
        };
        /**
         * @description A row for each window, group, and step or event that a result lists. With groups, it leaves out
         *     the figures of all together, so that each row is of one kind.
         */
        Table: {
            /** @description Where figures may be uncertain, `NAME_at_most` follows `NAME`. */
            columns: components["schemas"]["TableColumn"][];
            /** @description What its reader should know and the rows do not show, in sentences. */
            notes?: string[];
            /** @description A value for each column. */
            rows: components["schemas"]["TableValue"][][];
        };
        /**
         * @description One of the two index tables.
         * @enum {unknown}
         */
        Table2: "blue" | "green";
        /** @description One column of a table. */
        TableColumn: {
            /** @description No other has the same. */
            name: string;
            /** @description That of its values, any of which may also be null. */
            type: components["schemas"]["ValueType"];
        };
        /** @description One value of a table. */
        TableValue: null | string | number;
        /** @description The size of one tenant. */
        TenantSummary: {
            /**
             * Format: uint64
             * @description The packed size of its pages.
             */
            bytes: number;
            /**
             * Format: uint64
             * @description Its event names.
             */
            events: number;
            /**
             * Format: uint64
             * @description Its index rows.
             */
            rows: number;
            /**
             * Format: uint64
             * @description Its distinct event sets, over all windows.
             */
            sets: number;
            /** @description The tenant's id. */
            tenant: string;
            /**
             * Format: uint64
             * @description Its users within the horizon.
             */
            users: number;
        };
        /** @description One page of the tenants, in order. */
        Tenants: {
            generation: string;
            /** @description `null` on the last page. */
            next: string | null;
            tenants: components["schemas"]["TenantSummary"][];
        };
        /**
         * @description Whether events of one time may fill several steps.
         * @enum {string}
         */
        Ties: "any" | "none";
        /** @description What a generation's timelines cover and hold. */
        TimelineSummary: {
            /**
             * Format: date
             * @description Their last day.
             */
            as_of: string;
            /** @description The last build or fold that added to them. */
            built_by: string;
            /**
             * Format: uint32
             * @description The version of their files' format.
             */
            format: number;
            /** @description Whether any event may be a copy of one that an earlier build read. */
            has_copies: boolean;
            /** @description Whether a column orders events with equal times. */
            has_orders: boolean;
            /** @description Whether any event has a time of day. */
            has_times: boolean;
            /** @description Whether events have values. */
            has_values: boolean;
            /**
             * Format: uint16
             * @description The length of their longest window.
             */
            horizon_days: number;
            /** @description Whether they lack streamed events that the sets have, since those came without their details. */
            lack_folds: boolean;
            /** @description The names of the properties, in the order that they were given. */
            properties: string[];
            /** @description Sums over tenants, in which segments count as sets and events as rows. */
            totals?: components["schemas"]["Totals"];
        };
        /** @description The users who did some events so often. */
        TimesUsers: {
            /**
             * Format: uint
             * @description How often.
             */
            at_least: number;
            /**
             * @description Absent unless the number is uncertain.
             * @constant
             */
            exact?: false;
            /**
             * Format: uint64
             * @description Those who certainly count.
             */
            users: number;
            /**
             * Format: uint64
             * @description If others may, all of them together.
             */
            users_at_most?: number;
        };
        /** @description Sums over tenants. */
        Totals: {
            /**
             * Format: uint64
             * @description Index rows.
             */
            rows: number;
            /**
             * Format: uint64
             * @description Distinct event sets.
             */
            sets: number;
            /**
             * Format: uint64
             * @description Tenants with an event within the horizon.
             */
            tenants: number;
            /**
             * Format: uint64
             * @description Users with an event within the horizon; one that two tenants have counts twice.
             */
            users: number;
        };
        /**
         * @description What a column holds.
         * @enum {string}
         */
        ValueType: "text" | "integer" | "number" | "date";
        /** @description The users who have one value of a property. */
        ValueUsers: {
            /**
             * @description Absent unless the number is uncertain.
             * @constant
             */
            exact?: false;
            /**
             * Format: uint64
             * @description Those who certainly count.
             */
            users: number;
            /**
             * Format: uint64
             * @description If others may, all of them together.
             */
            users_at_most?: number;
            /** @description Null for events with no value. */
            value: string | null;
        };
        /** @description At most 32 levels and 2000 terms. */
        Where: components["schemas"]["Name"] | {
            and: components["schemas"]["Where"][];
        } | {
            or: components["schemas"]["Where"][];
        } | {
            not: components["schemas"]["Where"];
        } | {
            /**
             * Format: uint64
             * @default 1
             */
            at_least?: number;
            /**
             * Format: uint32
             * @description The length of its own window.
             */
            days?: number;
            event: components["schemas"]["Name"];
            /**
             * Format: date
             * @description The first day of its own window, in place of `days`. By default, the result's.
             */
            from?: string;
            /** @description In place of the request's and the group's. */
            properties?: components["schemas"]["Properties"];
            /**
             * Format: date
             * @description The last day of its own window. By default, the result's.
             */
            through?: string;
        };
        /** @description The answer for one window. */
        WindowResult: {
            /**
             * Format: double
             * @description Their mean, if there are any.
             */
            avg?: number | null;
            /**
             * Format: uint64
             * @description How many conversions have a touch.
             */
            conversions?: number;
            /**
             * Format: uint64
             * @description If that is uncertain.
             */
            conversions_at_most?: number;
            /**
             * Format: uint64
             * @description How many values there are.
             */
            count?: number;
            /**
             * Format: uint64
             * @description If that is uncertain.
             */
            count_at_most?: number;
            /**
             * Format: uint16
             * @description Its length.
             */
            days: number;
            /** @description Largest first. */
            events?: components["schemas"]["EventUsers"][];
            /**
             * @description Absent unless the data leaves a figure uncertain.
             * @constant
             */
            exact?: false;
            /** @description From once, up to `up_to` times. */
            frequency?: components["schemas"]["TimesUsers"][];
            /**
             * Format: date
             * @description Its first day.
             */
            from: string;
            /** @description With `by`: largest first, up to the limit. */
            groups?: components["schemas"]["Group"][];
            /**
             * Format: double
             * @description The largest.
             */
            max?: number | null;
            /**
             * Format: double
             * @description The smallest.
             */
            min?: number | null;
            /** @description Largest first, up to the limit. */
            next?: components["schemas"]["EventUsers"][];
            /** @description While more remain, the `after` of the next page. */
            next_after?: string;
            /** @description In the order that the build was given them. */
            properties?: string[];
            /** @description How many of them came back in this period, the next, and so on. */
            returned?: number[];
            /** @description If any of those is uncertain. */
            returned_at_most?: number[];
            /** @description Largest first, up to the limit. */
            sets?: components["schemas"]["SetUsers"][];
            /** @description In the request's order. */
            steps?: components["schemas"]["StepUsers"][];
            /**
             * Format: double
             * @description Their total.
             */
            sum?: number;
            /**
             * Format: double
             * @description The least that `sum` can be, if it is uncertain.
             */
            sum_at_least?: number;
            /**
             * Format: double
             * @description The most.
             */
            sum_at_most?: number;
            /**
             * Format: date
             * @description Its last day.
             */
            through: string;
            /**
             * Format: uint64
             * @description How many events they did.
             */
            total?: number;
            /**
             * Format: uint64
             * @description If that is uncertain.
             */
            total_at_most?: number;
            /**
             * Format: uint
             * @description How many there are without the limit.
             */
            total_groups?: number;
            /**
             * Format: uint
             * @description How many there are without the limit.
             */
            total_sets?: number;
            /**
             * Format: uint
             * @description How many there are without the limit.
             */
            total_values?: number;
            /**
             * Format: uint64
             * @description The conversions with no touch at all, whatever the properties.
             */
            unattributed?: number;
            /**
             * Format: uint64
             * @description If that is uncertain.
             */
            unattributed_at_most?: number;
            /** @description In byte order. */
            user_ids?: string[];
            /**
             * Format: uint64
             * @description Those who certainly count.
             */
            users?: number;
            /**
             * Format: uint64
             * @description If others may, all of them together.
             */
            users_at_most?: number;
            /** @description Largest first, up to the limit. */
            values?: components["schemas"]["ValueUsers"][];
        };
        /** @description Seconds, or text such as `30m`, `12h` or `7d`. A day is 24 hours, and a limit includes its end. */
        Within: string | number;
    };
    responses: {
        /** @description The cause and the remedy. */
        Error: {
            headers: {
                [name: string]: unknown;
            };
            content: {
                "application/json": components["schemas"]["Error"];
            };
        };
    };
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
