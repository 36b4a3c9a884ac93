//! Editing a document in place, so that whatever is not changed stays as it is written.

use jsonc_parser::cst::{CstContainerNode, CstInputValue, CstLeafNode, CstNode, CstObject, CstRootNode};
use jsonptr::Pointer;
use toolcrib_sdk::Result;

use crate::source::LENIENT;
use crate::value::{Json, MAX_DEPTH, Members, index_of};

pub struct Editor(CstRootNode);

impl Editor {
    pub fn new(text: &str) -> Result<Editor> {
        Ok(Editor(CstRootNode::parse(text, &LENIENT)?))
    }

    pub fn text(&self) -> String {
        self.0.to_string()
    }

    pub fn find(&self, path: &Pointer) -> Result<CstNode> {
        let child = |parent: CstNode, token: jsonptr::Token| match parent.as_array() {
            Some(array) => {
                let items = array.elements();
                items.get(index_of(&token, items.len())?).cloned()
            }
            None => parent.as_object()?.get(&token.decoded())?.value(),
        };
        let found = self.0.value().and_then(|root| path.tokens().try_fold(root, child));
        found.ok_or_else(|| format!("there is nothing at {path}").into())
    }

    /// Inserts into an array, or sets an object's key.
    pub fn add(&self, path: &Pointer, value: &Json) -> Result<()> {
        let Some((parent_path, token)) = path.split_back() else { return self.replace(path, value) };
        let (parent, value) = (self.find(parent_path)?, input_at(path, value)?);
        if let Some(object) = parent.as_object() {
            set(&object, &token.decoded(), value);
            return Ok(());
        }
        let array = parent.as_array().ok_or_else(|| format!("{path} is not in an array or an object"))?;
        let length = array.elements().len();
        let index = index_of(&token, length)
            .ok_or_else(|| format!("{path} needs an index from 0 to {length}, or -"))?;
        array.insert(index, value);
        Ok(())
    }

    pub fn replace(&self, path: &Pointer, value: &Json) -> Result<()> {
        let value = input_at(path, value)?;
        match self.find(path)? {
            CstNode::Container(CstContainerNode::Array(node)) => node.replace_with(value),
            CstNode::Container(CstContainerNode::Object(node)) => node.replace_with(value),
            CstNode::Leaf(CstLeafNode::StringLit(node)) => node.replace_with(value),
            CstNode::Leaf(CstLeafNode::NumberLit(node)) => node.replace_with(value),
            CstNode::Leaf(CstLeafNode::BooleanLit(node)) => node.replace_with(value),
            CstNode::Leaf(CstLeafNode::NullKeyword(node)) => node.replace_with(value),
            _ => return Err(format!("{path} is not a value").into()),
        };
        Ok(())
    }

    pub fn remove(&self, path: &Pointer) -> Result<()> {
        let node = self.find(path)?;
        match node.parent() {
            Some(CstContainerNode::ObjectProp(member)) => member.remove(),
            Some(CstContainerNode::Array(_)) => node.remove(),
            _ => return Err("the whole document cannot be removed".into()),
        }
        Ok(())
    }

    /// Applies a JSON Merge Patch (RFC 7396).
    pub fn merge(&self, patch: &Members) {
        merge_into(&self.0.object_value_or_set(), patch);
    }
}

fn merge_into(object: &CstObject, patch: &Members) {
    for (key, value) in patch {
        match value {
            Json::Null => object.get(key).into_iter().for_each(|member| member.remove()),
            Json::Object(inner) => merge_into(&object.object_value_or_set(key), inner),
            _ => set(object, key, input(value)),
        }
    }
}

fn set(object: &CstObject, key: &str, value: CstInputValue) {
    match object.get(key) {
        Some(member) => member.set_value(value),
        None => drop(object.append(key, value)),
    }
}

fn input_at(path: &Pointer, value: &Json) -> Result<CstInputValue> {
    if path.count() + value.depth() > MAX_DEPTH {
        return Err(format!("the result would have more than {MAX_DEPTH} levels of nesting").into());
    }
    Ok(input(value))
}

fn input(value: &Json) -> CstInputValue {
    match value {
        Json::Null => CstInputValue::Null,
        Json::Bool(value) => CstInputValue::Bool(*value),
        Json::Number(number) => CstInputValue::Number(number.text().to_owned()),
        Json::String(text) => CstInputValue::String(text.to_string()),
        Json::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Json::Object(members) => CstInputValue::Object(
            members.iter().map(|(key, member)| (key.to_string(), input(member))).collect(),
        ),
    }
}
