package kernel

import "iotrace/loader/internal/records"

// SetBudget says what calls cost, what may be spent, and whether the shed functions rest.
func (k *Kernel) SetBudget(budget records.Budget) error {
	return k.collection.Variables["budget"].Set(budget)
}

// SetShed marks the function numbers whose calls are passed over during a rest.
func (k *Kernel) SetShed(shed *[records.MaxFunctions]uint8) error {
	return k.collection.Variables["shed"].Set(shed)
}
