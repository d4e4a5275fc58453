import { useCombobox } from 'downshift';

export interface Choice<T> {
  value: T;
  text: string;
  detail?: string;
}

interface Props<T> {
  label: string;
  /** What is chosen now, if the picker shows that. */
  text?: string;
  placeholder?: string;
  /** What has been typed; undefined while the list is closed. */
  search: string | undefined;
  onSearch: (search: string | undefined) => void;
  choices: Choice<T>[];
  isLoading?: boolean;
  onPick: (value: T) => void;
}

const MOST_SHOWN = 100;

export const matching = <T,>(choices: Choice<T>[], search = '') =>
  choices.filter(({ text }) => text.toLowerCase().includes(search.toLowerCase()));

/** Chooses from a list that is too long to read, by typing part of a name. */
export function Picker<T>(props: Props<T>) {
  const { label, text, search, onSearch, isLoading } = props;
  const choices = props.choices.slice(0, MOST_SHOWN);
  const isOpen = search !== undefined;
  const { getInputProps, getMenuProps, getItemProps, highlightedIndex } = useCombobox({
    items: choices,
    isOpen,
    inputValue: search ?? text ?? '',
    selectedItem: null,
    defaultHighlightedIndex: 0,
    itemToString: (choice) => choice?.text ?? '',
    stateReducer: (_, { type, changes }) =>
      type === useCombobox.stateChangeTypes.InputBlur
        ? { ...changes, selectedItem: null }
        : changes,
    onIsOpenChange: ({ isOpen, type }) => {
      if (type !== useCombobox.stateChangeTypes.InputChange) onSearch(isOpen ? '' : undefined);
    },
    onSelectedItemChange: ({ selectedItem }) => selectedItem && props.onPick(selectedItem.value),
  });
  const named = { 'aria-label': label, 'aria-labelledby': undefined };
  return (
    <div className="picker">
      <input
        {...getInputProps({
          ...named,
          placeholder: text ?? props.placeholder,
          spellCheck: false,
          onFocus: ({ currentTarget }) => currentTarget.select(),
          onChange: ({ currentTarget }) => onSearch(currentTarget.value),
        })}
      />
      <div className="choices" hidden={!isOpen}>
        <ul {...getMenuProps(named)}>
          {isOpen &&
            choices.map((item, index) => (
              <li
                key={index}
                {...getItemProps({ item, index })}
                data-on={index === highlightedIndex}
              >
                <bdi>{item.text}</bdi>
                <span className="hint">{item.detail}</span>
              </li>
            ))}
        </ul>
        {choices.length === 0 && (
          <p className="hint">
            {isLoading ? 'Loading…' : 'Nothing matches. Type less of the name.'}
          </p>
        )}
        {props.choices.length > MOST_SHOWN && <p className="hint">Type to find others.</p>}
      </div>
    </div>
  );
}
