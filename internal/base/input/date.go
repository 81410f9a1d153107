package input

import (
	"errors"
	"time"
)

// Date is a day, as 2027-06-30. In a TOML file it may stand with quotes or without.
type Date string

// UnmarshalTOML implements toml.Unmarshaler.
func (d *Date) UnmarshalTOML(value any) error {
	day, isDate := value.(time.Time)
	if text, isText := value.(string); isText {
		parsed, err := time.Parse(time.DateOnly, text)
		day, isDate = parsed, err == nil
	}
	if !isDate || day.Year() == 0 {
		return errors.New("a date is written as year-month-day, such as 2027-06-30")
	}
	*d = Date(day.Format(time.DateOnly))
	return nil
}
