title: Tide 7
