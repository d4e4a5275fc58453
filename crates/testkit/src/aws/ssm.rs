use serde_json::{Value, json};

use super::{Call, State, server::Refusal};

const MAX_VALUE_BYTES: usize = 4 << 10;

pub fn answer(state: &mut State, Call { operation, body, .. }: &Call) -> Result<Value, Refusal> {
    let name = body["Name"].as_str().unwrap();
    match operation.as_str() {
        "GetParameter" => {
            let value = state.parameters.get(name).ok_or((400, "ParameterNotFound"))?;
            Ok(json!({"Parameter": {"Name": name, "Type": "String", "Value": value, "Version": 1}}))
        }
        "PutParameter" => {
            let value = body["Value"].as_str().unwrap();
            if value.len() > MAX_VALUE_BYTES {
                return Err((400, "ValidationException"));
            }
            if state.parameters.contains_key(name) && body["Overwrite"] != true {
                return Err((400, "ParameterAlreadyExists"));
            }
            state.parameters.insert(name.to_owned(), value.to_owned());
            Ok(json!({"Tier": "Standard", "Version": 2}))
        }
        other => panic!("no role allows ssm:{other}"),
    }
}
