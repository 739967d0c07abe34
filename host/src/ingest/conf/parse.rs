//! Reads a conf, whole or not at all.

use serde_json::Value;

use super::names::{ACTIONS, Effect, FLAGS, KnownAction, METRICS, Type};
use super::value::{Field, unknown};
use super::{Action, Conf, ConfError, PluginEntry};
use crate::ingest::boolean;

/// What a ConfigMap can hold.
const LARGEST_CONF: usize = 1 << 20;

impl Conf {
    /// Reads the text of a `volcano-scheduler.conf`. Anything unknown or ill-typed refuses it.
    pub fn parse(text: &str) -> Result<Self, ConfError> {
        if text.len() > LARGEST_CONF {
            return Err(ConfError::new("", "a conf may have at most 1 MiB"));
        }
        let value: Value = serde_saphyr::from_str(text).map_err(|error| {
            let formatter = serde_saphyr::UserMessageFormatter;
            ConfError::new("", error.without_snippet().render_with_formatter(&formatter))
        })?;
        let root = Field { path: String::new(), value: &value };
        root.only(&["actions", "tiers", "configurations", "metrics"])?;
        let mut conf = Self { actions: actions(&root.get("actions"))?, ..Self::default() };
        for tier in root.get("tiers").list()? {
            conf.add_tier(&tier)?;
        }
        for entry in root.get("configurations").list()? {
            conf.note_action_arguments(&entry)?;
        }
        conf.note_metrics(&root.get("metrics"))?;
        Ok(conf)
    }

    /// The text of [`Self::builtin`].
    pub const BUILTIN: &str = include_str!("builtin.yaml");

    /// The conf that Scoria runs when it is given none.
    pub fn builtin() -> Self {
        Self::parse(Self::BUILTIN).expect("a test parses the built-in conf")
    }

    fn add_tier(&mut self, tier: &Field) -> Result<(), ConfError> {
        tier.only(&["plugins"])?;
        let mut plugins: Vec<PluginEntry> = Vec::new();
        for entry in tier.get("plugins").list()? {
            let plugin = self.plugin(&entry)?;
            if self.tiers.iter().flatten().chain(&plugins).any(|other| other.name == plugin.name) {
                return Err(entry.get("name").error(format!("{:?} is listed twice", plugin.name)));
            }
            plugins.push(plugin);
        }
        self.tiers.push(plugins);
        Ok(())
    }

    fn plugin(&mut self, entry: &Field) -> Result<PluginEntry, ConfError> {
        let flags = FLAGS.iter().map(|&(name, _)| name);
        entry.only(&["name", "arguments"].into_iter().chain(flags).collect::<Vec<_>>())?;
        let mut plugin = PluginEntry {
            name: entry.get("name").text()?.into(),
            arguments: entry.get("arguments").map()?.cloned().unwrap_or_default(),
            ..PluginEntry::default()
        };
        for &(name, effect) in FLAGS {
            let flag = entry.get(name);
            match (effect, flag.boolean()?) {
                (Effect::Gates(hook), Some(false)) => plugin.disabled.push(hook),
                (Effect::Hierarchy, Some(on)) => plugin.hierarchy = on,
                (Effect::Dormant, Some(false)) => self.note(&flag, "it gates nothing here"),
                (Effect::Nothing, Some(_)) => self.note(&flag, "Scoria has no such hook"),
                _ => {}
            }
        }
        Ok(plugin)
    }

    fn note_action_arguments(&mut self, entry: &Field) -> Result<(), ConfError> {
        entry.only(&["name", "arguments"])?;
        let name = entry.get("name");
        let known = known_action(&name, name.text()?)?;
        let arguments = entry.get("arguments");
        let factor = arguments.get("overcommit-factor");
        if !factor.value.is_null() {
            return Err(factor.error("belongs in the arguments of the plugin overcommit"));
        }
        arguments.only(&known.arguments.iter().map(|&(name, _)| name).collect::<Vec<_>>())?;
        for &(name, expected) in known.arguments {
            let argument = arguments.get(name);
            let switch = match (expected, argument.value) {
                (_, Value::Null) => continue,
                (Type::Integer, value) if value.is_i64() => None,
                (Type::Integer, _) => return Err(argument.expected("an integer")),
                (Type::Boolean, value) => match value.as_str().and_then(boolean::parse) {
                    None => argument.boolean()?,
                    word => word,
                },
            };
            match known.action {
                Some(action) if name == "allowWholeBundle" => {
                    self.sparing_gangs.extend((switch == Some(false)).then_some(action));
                }
                Some(_) if name != "predicateErrorCacheEnable" => {
                    self.note(
                        &argument,
                        "every node is considered, and every filter runs again without the victims",
                    );
                }
                Some(_) => self.note(&argument, "an answer is kept only while it is still right"),
                None => self.note(&argument, &format!("{} is not run", known.name)),
            }
        }
        Ok(())
    }

    fn note_metrics(&mut self, metrics: &Field) -> Result<(), ConfError> {
        metrics.only(METRICS)?;
        let mut settings = METRICS.iter().map(|key| metrics.get(key));
        if let Some(bad) = settings.find(|field| field.value.is_array() || field.value.is_object())
        {
            return Err(bad.expected("a string"));
        }
        if metrics.map()?.is_some_and(|settings| !settings.is_empty()) {
            self.note(metrics, "Scoria reads no metrics of nodes' load");
        }
        Ok(())
    }

    fn note(&mut self, field: &Field, why: &str) {
        self.notes.push(format!("{} has no effect: {why}", field.path));
    }
}

fn actions(field: &Field) -> Result<Vec<Action>, ConfError> {
    let names = field.value.as_str().ok_or_else(|| field.expected("one comma-separated string"))?;
    let action = |name: &str| match name.trim() {
        "" => Err(field.error("has an empty name; is there a comma too many?")),
        name => known_action(field, name)?.action.ok_or_else(|| {
            field.error(format!("{name} is a Volcano action that this version does not support"))
        }),
    };
    names.split(',').map(action).collect()
}

fn known_action(field: &Field, name: &str) -> Result<&'static KnownAction, ConfError> {
    ACTIONS.iter().find(|known| known.name == name).ok_or_else(|| {
        let names: Vec<_> = ACTIONS.iter().map(|known| known.name).collect();
        field.error(unknown("action", name, &names))
    })
}
