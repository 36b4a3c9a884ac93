//! The flags of the subcommands for stored data. clap prints this file's doc comments as the help.

use std::path::PathBuf;
use std::time::SystemTime;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Subcommand};
use toolcrib::storage::{CallFilter, Existing, Selection};
use toolcrib::units;

#[derive(Subcommand)]
pub enum State {
    /// Show what each plugin keeps for each user and session
    List {
        #[command(flatten)]
        whose: Whose,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Print the keys and values, as JSON Lines
    Export {
        #[command(flatten)]
        whose: Whose,
    },
    /// Store the keys and values of an export
    Import {
        /// The export, or `-` to read it from standard input
        file: PathBuf,
        #[command(flatten)]
        whose: Whose,
        #[command(flatten)]
        replace: Replace,
    },
    /// Delete state for good. With --user, also delete those calls from the journal
    #[command(group = clap::ArgGroup::new("which").args(["plugin", "user", "session"]).multiple(true).required(true))]
    Erase {
        #[command(flatten)]
        whose: Whose,
    },
}

#[derive(Args)]
pub struct Whose {
    /// Only this plugin's
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    plugin: Option<String>,
    /// Only this user's
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    user: Option<String>,
    /// Only this session's. It may be the name or the Mcp-Session-Id that an HTTP client sent
    #[arg(long, value_name = "NAME")]
    session: Option<String>,
}

impl From<Whose> for Selection {
    fn from(Whose { plugin, user, session }: Whose) -> Selection {
        let mut selection = Selection::default();
        (selection.plugin, selection.user, selection.session) = (plugin, user, session);
        selection
    }
}

#[derive(Args)]
pub struct Replace {
    /// Delete the data that is in the way, where the default is to refuse
    #[arg(long)]
    replace: bool,
}

impl From<Replace> for Existing {
    fn from(Replace { replace }: Replace) -> Existing {
        if replace { Existing::Replace } else { Existing::Refuse }
    }
}

#[derive(Args)]
pub struct Calls {
    /// How many of the latest calls to show
    #[arg(long, default_value_t = 100)]
    pub limit: usize,
    #[command(flatten)]
    whose: Whose,
    /// Only this tool's
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// Only those that ended so: success, error, running, an error's kind such as timeout, or a tool's own status
    #[arg(long)]
    outcome: Option<String>,
    /// Only from this time on: 2h (ago), 2027-01-31 or 2027-01-31T09:00:00+01:00. With no offset it is UTC
    #[arg(long, value_name = "TIME", value_parser = moment)]
    since: Option<SystemTime>,
    /// Only before this time
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<SystemTime>,
    /// Print a JSON array
    #[arg(long)]
    pub json: bool,
}

impl From<Calls> for CallFilter {
    fn from(Calls { whose, tool, outcome, since, until, .. }: Calls) -> CallFilter {
        let mut filter = CallFilter::default();
        (filter.selection, filter.tool, filter.outcome) = (whose.into(), tool, outcome);
        (filter.since, filter.until) = (since, until);
        filter
    }
}

fn moment(text: &str) -> Result<SystemTime, &'static str> {
    let (text, ago) = (text.trim().replacen(' ', "T", 1), text.trim().trim_end_matches("ago"));
    let in_utc = text.parse::<NaiveDateTime>().or_else(|_| NaiveDateTime::parse_from_str(&text, "%FT%R"));
    let in_utc = in_utc.or_else(|_| text.parse::<NaiveDate>().map(|day| day.and_time(NaiveTime::MIN)));
    let absolute = DateTime::parse_from_rfc3339(&text)
        .map(SystemTime::from)
        .or(in_utc.map(|time| time.and_utc().into()));
    // A number alone could be a year, a count of seconds or a Unix time.
    let relative = || {
        SystemTime::now()
            .checked_sub(units::parse_time(ago.trim()).ok().filter(|_| ago.contains(char::is_alphabetic))?)
    };
    absolute
        .ok()
        .or_else(relative)
        .ok_or("write a time ago such as 2h, or a date such as 2027-01-31 or 2027-01-31T09:00:00Z")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_read_as_people_and_programs_write_it() {
        let midnight = humantime::parse_rfc3339("2027-01-31T00:00:00Z").unwrap();
        for text in [
            "2027-01-31",
            "2027-01-31 00:00",
            "2027-01-31T00:00:00",
            "2027-01-31T00:00:00.000Z",
            "2027-01-31 01:00:00+01:00",
        ] {
            assert_eq!(moment(text), Ok(midnight), "{text}");
        }
        for text in ["2h", "2 hours ago", "120m"] {
            assert_eq!((moment(text).unwrap().elapsed().unwrap().as_secs() + 60) / 3600, 2, "{text}");
        }
        assert!(["2027", "31/01/2027", "yesterday", ""].iter().all(|text| moment(text).is_err()));
    }
}
