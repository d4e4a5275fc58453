import type { Node } from 'constructs';
import type { Key } from './keys';

/** Typed CDK context. Values are text when given with `-c`, and any JSON in `cdk.json`. */
export class Context {
  constructor(private readonly node: Node) {}

  keys(): string[] {
    return Object.keys(this.node.getAllContext() as object);
  }

  text(key: Key): string | undefined {
    const value: unknown = this.node.tryGetContext(key);
    return value === undefined ? undefined : String(value);
  }

  /** A JSON array, or text with commas between the items. */
  list(key: Key): string[] | undefined {
    return this.text(key)
      ?.split(',')
      .map((item) => item.trim())
      .filter((item) => item !== '');
  }

  number(key: Key): number | undefined {
    const text = this.text(key);
    if (text === undefined) return undefined;
    if (!/^\d+(\.\d+)?$/.test(text)) throw invalid(key, 'a number', text);
    return Number(text);
  }

  /** Any JSON value, or text that spells one. */
  json(key: Key): unknown {
    const value: unknown = this.node.tryGetContext(key);
    if (typeof value !== 'string') return value;
    try {
      return JSON.parse(value);
    } catch {
      throw invalid(key, 'JSON', value);
    }
  }

  flag(key: Key): boolean | undefined {
    return this.choice(key, { true: true, false: false });
  }

  choice<T>(key: Key, choices: Record<string, T>): T | undefined {
    const text = this.text(key);
    if (text === undefined) return undefined;
    if (!Object.hasOwn(choices, text)) {
      throw invalid(key, `one of ${Object.keys(choices).join(', ')}`, text);
    }
    return choices[text];
  }
}

function invalid(key: string, expected: string, found: string): Error {
  return new Error(`context ${key} must be ${expected}, not "${found}"`);
}
