//! Reads what a plugin asks to be granted from its tools' `needs` traits, and compares that with what it has.

use std::path::Path;

use serde_json::Value;

use super::capability::http::HostGrant;
use super::grants::Grants;
use super::limits::Limits;
use super::need::Need;
use crate::tool::{text, units};

/// The maximum number of needs of each kind that are reported. The rest are ignored.
const MAX_OF_EACH_KIND: usize = 64;
/// The maximum number of characters in one field. The rest is cut off.
const MAX_FIELD: usize = 256;

/// A limit that a plugin can ask for. Both functions count in the same unit.
struct Askable {
    name: &'static str,
    parse: fn(&str) -> Option<u128>,
    get: fn(&Limits) -> u128,
}

const ASKABLE: [Askable; 6] = [
    Askable {
        name: "fuel",
        parse: |text| units::parse_fuel(text).ok().map(u128::from),
        get: |it| it.fuel.into(),
    },
    Askable {
        name: "timeout",
        parse: |text| Some(units::parse_time(text).ok()?.as_nanos()),
        get: |it| it.timeout.as_nanos(),
    },
    Askable {
        name: "memory",
        parse: |text| Some(units::parse_memory(text).ok()? as u128),
        get: |it| it.memory as u128,
    },
    Askable { name: "arguments", parse: parse_size, get: |it| it.arguments as u128 },
    Askable { name: "output", parse: parse_size, get: |it| it.output as u128 },
    Askable { name: "state", parse: parse_size, get: |it| it.state as u128 },
];

fn parse_size(text: &str) -> Option<u128> {
    Some(units::parse_size(text).ok()? as u128)
}

impl Need {
    /// Whether `grants` already include this. For a host, methods and paths are not compared.
    ///
    /// Grants have no limits, so a limit is compared with its default.
    /// [`Plugin::unmet_needs`](crate::Plugin::unmet_needs) compares it with the plugin's own.
    pub fn is_met_by(&self, grants: &Grants) -> bool {
        self.is_met(grants, &Limits::default())
    }

    pub(crate) fn is_met(&self, grants: &Grants, limits: &Limits) -> bool {
        let covers = |grant: &HostGrant, host: &str| host.parse().is_ok_and(|host| grant.covers(&host));
        match self {
            Need::Host { host, .. } => grants.hosts().iter().any(|grant| covers(grant, host)),
            Need::Dir { guest, write } => grants
                .dirs()
                .iter()
                .any(|dir| Path::new(guest).starts_with(dir.guest()) && (dir.is_writable() || !write)),
            Need::Secret { host: Some(host), .. } => {
                grants.secrets().iter().any(|secret| covers(secret.host(), host))
            }
            Need::Secret { from_env, .. } => from_env.as_deref().is_some_and(|name| {
                grants
                    .secrets()
                    .iter()
                    .any(|secret| secret.variable().is_none_or(|variable| variable == name))
                    || grants.env_names().any(|granted| granted == name)
            }),
            Need::Variable { name } => grants.env_names().any(|granted| granted == name),
            Need::Call { tools } => grants.selectors().iter().any(|granted| granted.covers(tools)),
            Need::Limit { name, amount } => ASKABLE
                .iter()
                .any(|limit| limit.name == name && (limit.parse)(amount) <= Some((limit.get)(limits))),
        }
    }

    /// Whether this asks for nothing that `other` does not.
    #[cfg(feature = "cli")]
    pub(crate) fn is_within(&self, other: &Need) -> bool {
        // A list that is absent stands for everything.
        let is_subset = |own: &Option<Vec<String>>, others: &Option<Vec<String>>| {
            others
                .as_ref()
                .is_none_or(|others| own.as_ref().is_some_and(|own| own.iter().all(|it| others.contains(it))))
        };
        match (self, other) {
            (
                Need::Host { host, methods, paths },
                Need::Host { host: wider, methods: more, paths: further },
            ) => {
                let covers = |wider: HostGrant| host.parse().is_ok_and(|host| wider.covers(&host));
                (host == wider || wider.parse().is_ok_and(covers))
                    && is_subset(methods, more)
                    && is_subset(paths, further)
            }
            (Need::Dir { guest, write }, Need::Dir { guest: same, write: may_write }) => {
                guest == same && write <= may_write
            }
            (Need::Limit { name, amount }, Need::Limit { name: same, amount: higher }) => {
                let is_lower =
                    |limit: &Askable| limit.name == name && (limit.parse)(amount) <= (limit.parse)(higher);
                name == same && ASKABLE.iter().any(is_lower)
            }
            _ => self == other,
        }
    }
}

/// Merges the `needs` traits of a plugin's tools: hosts, directories, secrets, variables, calls and then limits.
pub(super) fn collect<'a>(traits: impl Iterator<Item = &'a Value> + Clone) -> Vec<Need> {
    let of_kind = |key: &str, parse: fn(&Value) -> Option<Need>| {
        let mut needs = Vec::new();
        for need in traits.clone().filter_map(|needs| needs.get(key)).flat_map(one_or_many).filter_map(parse)
        {
            if needs.len() < MAX_OF_EACH_KIND && !needs.contains(&need) {
                needs.push(need);
            }
        }
        needs
    };
    let dirs = of_kind("dirs", parse_dir);
    // One tool may read where another writes, and the request to write covers both.
    let is_redundant = |need: &&Need| match need {
        Need::Dir { guest, write: false } => dirs.contains(&Need::Dir { guest: guest.clone(), write: true }),
        _ => false,
    };
    let mut needs = of_kind("hosts", parse_host);
    needs.extend(dirs.iter().filter(|need| !is_redundant(need)).cloned());
    needs.extend(of_kind("secrets", parse_secret));
    needs.extend(of_kind("env", |need| Some(Need::Variable { name: field(need)? })));
    needs.extend(of_kind("calls", |need| Some(Need::Call { tools: field(need)? })));
    needs.extend(ASKABLE.iter().filter_map(|limit| highest(limit, traits.clone())));
    needs
}

/// The most that any tool asks for. An amount that does not parse is ignored.
fn highest<'a>(limit: &Askable, traits: impl Iterator<Item = &'a Value>) -> Option<Need> {
    let amounts = traits.filter_map(|needs| {
        let amount = &needs["limits"][limit.name];
        // JavaScript and Python may write a whole number as a float.
        let amount = field(amount).or_else(|| Some(amount.as_f64()?.to_string()))?;
        Some(((limit.parse)(&amount)?, amount))
    });
    Some(Need::Limit { name: limit.name.to_owned(), amount: amounts.max()?.1 })
}

// Each kind is either an object, or a string that stands for its main field.

fn parse_host(need: &Value) -> Option<Need> {
    let list = |key| {
        Some(one_or_many(need.get(key).filter(|list| !list.is_null())?).iter().filter_map(field).collect())
    };
    Some(Need::Host {
        host: field(need).or(field(&need["host"]))?,
        methods: list("methods"),
        paths: list("paths"),
    })
}

fn parse_dir(need: &Value) -> Option<Need> {
    Some(Need::Dir { guest: field(need).or(field(&need["guest"]))?, write: need["write"] == true })
}

fn parse_secret(need: &Value) -> Option<Need> {
    Some(Need::Secret {
        from_env: field(need).or(field(&need["from_env"])),
        host: field(&need["host"]),
        header: field(&need["header"]),
        query: field(&need["query"]),
        prefix: field(&need["prefix"]),
    })
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn field(value: &Value) -> Option<String> {
    Some(text::printable(&text::clip(value.as_str()?, MAX_FIELD)).replace('\n', " "))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_needs_of_several_tools_are_merged() {
        let traits = [
            json!({"dirs": "/notes", "hosts": ["a.test", 7, {"host": "b.test\n", "methods": "GET"}]}),
            json!({"dirs": [{"guest": "/notes", "host": "~/.ssh", "write": true}], "hosts": "a.test"}),
        ];
        assert_eq!(
            collect(traits.iter()),
            [
                Need::Host { host: "a.test".into(), methods: None, paths: None },
                Need::Host { host: "b.test ".into(), methods: Some(vec!["GET".into()]), paths: None },
                Need::Dir { guest: "/notes".into(), write: true },
            ]
        );
    }

    #[test]
    fn each_limit_is_the_highest_valid_amount_that_a_tool_asks_for() {
        let traits = [
            json!({"env": "KEY", "limits": {"fuel": 5e11, "memory": "1GiB", "timeout": "soon"}}),
            json!({"limits": {"fuel": 7, "memory": "512MiB", "output": "1MiB", "queue": 9}}),
        ];
        let limit = |name: &str, amount: &str| Need::Limit { name: name.into(), amount: amount.into() };
        let needs = collect(traits.iter());
        let variable = Need::Variable { name: "KEY".into() };
        assert_eq!(
            needs,
            [variable, limit("fuel", "500000000000"), limit("memory", "1GiB"), limit("output", "1MiB")]
        );

        let (grants, limits) =
            (Grants::new().env("KEY", ""), Limits { memory: 1 << 30, ..Limits::default() });
        assert_eq!(
            Vec::from_iter(needs.iter().map(|need| need.is_met(&grants, &limits))),
            [true, false, true, true]
        );
    }

    #[cfg(feature = "cli")]
    #[test]
    fn a_narrower_need_is_within_a_wider_one_and_not_the_reverse() {
        for pair in [
            [json!({"hosts": "x.a.test"}), json!({"hosts": "*.a.test"})],
            [json!({"hosts": {"host": "a.test", "methods": "GET"}}), json!({"hosts": "a.test"})],
            [
                json!({"hosts": {"host": "a", "paths": "/x"}}),
                json!({"hosts": {"host": "a", "paths": ["/x", "/y"]}}),
            ],
            [json!({"dirs": "/a"}), json!({"dirs": {"guest": "/a", "write": true}})],
            [json!({"limits": {"memory": "900MiB"}}), json!({"limits": {"memory": "1GiB"}})],
        ] {
            let [narrow, wide] = pair.map(|needs| collect([needs].iter()).remove(0));
            assert!(
                narrow.is_within(&wide) && wide.is_within(&wide) && !wide.is_within(&narrow),
                "{narrow:?}"
            );
        }
    }

    #[test]
    fn needs_beyond_the_limit_are_ignored() {
        let hosts: Vec<_> = (0..=MAX_OF_EACH_KIND).map(|number| format!("{number}.test")).collect();
        assert_eq!(collect([json!({"hosts": hosts})].iter()).len(), MAX_OF_EACH_KIND);
    }

    #[test]
    fn a_wildcard_grant_meets_the_need_for_a_subdomain() {
        let grants = Grants::new().host("*.a.test".parse().unwrap());
        let is_met = |host| parse_host(&json!(host)).unwrap().is_met_by(&grants);
        assert_eq!(["x.a.test", "a.test", "*", "not a host"].map(is_met), [true, false, false, false]);
    }
}
