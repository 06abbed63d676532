package taskfile

func (o Options) checkRunner(name string) (err error) {
	if o.OnRunner != nil {
		_, err = o.OnRunner(name, "")
	}
	return err
}

// modelCheck is nil where another program judges the model's name.
func (o Options) modelCheck(runner, agent string) func(string) error {
	if o.OnRunner != nil {
		if other, err := o.OnRunner(runner, agent); other || err != nil {
			return nil
		}
	}
	return o.CheckModel
}
