title: Tide 1
