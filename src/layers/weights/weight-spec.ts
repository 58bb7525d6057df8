import {
  resolveConstraint,
  resolveInitializer,
  resolveRegularizer,
  serialize,
  type Config,
  type Constraint,
  type Initializer,
  type Regularizer,
} from '../../tfjs/layer-parts';

/** How one weight starts and is kept in check: the options `<prefix>Initializer` and so on. */
export class WeightSpec {
  readonly initializer: Initializer;
  readonly regularizer: Regularizer | null;
  readonly constraint: Constraint | null;

  static options(prefix: string): [string, string, string] {
    return [`${prefix}Initializer`, `${prefix}Regularizer`, `${prefix}Constraint`];
  }

  constructor(
    where: string,
    private readonly prefix: string,
    args: object,
    defaultInitializer: string | Initializer,
  ) {
    const given = args as Record<string, unknown>;
    const [start, penalty, limit] = WeightSpec.options(prefix);
    this.initializer = resolveInitializer(where, start, given[start] ?? defaultInitializer);
    this.regularizer = resolveRegularizer(where, penalty, given[penalty]);
    this.constraint = resolveConstraint(where, limit, given[limit]);
  }

  getConfig(): Config {
    const parts = [this.initializer, this.regularizer, this.constraint];
    const names = WeightSpec.options(this.prefix);
    return Object.fromEntries(
      parts.flatMap((part, i) => (part ? [[names[i], serialize(part)]] : [])),
    );
  }
}
